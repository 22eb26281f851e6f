# For linux/amd64 and linux/arm64. It must be glibc: some dependencies have no wheels for musl.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY gitops gitops
RUN python -m venv /opt/gitops \
    && /opt/gitops/bin/pip install --no-cache-dir .
# Debian 12 has no sops. This is the static build that the tests use, checked against its published SHA-256.
RUN python -m venv /opt/fetch \
    && /opt/fetch/bin/pip install --no-cache-dir '.[sandbox]' \
    && /opt/fetch/bin/python -c "import shutil; from gitops.sandbox.tools import find_tool; shutil.copy(find_tool('sops'), '/opt/gitops/bin/sops')" \
    && /opt/gitops/bin/sops --version --disable-version-check

FROM ${BASE}
# ssh refuses to run for a user who has no entry in /etc/passwd.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git gpg gpg-agent openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 gitops \
    && useradd --uid 65532 --gid 65532 --no-log-init --create-home --shell /usr/sbin/nologin gitops \
    && install -d -o 65532 -g 65532 /var/cache/gitops
COPY --from=build /opt/gitops /opt/gitops
# With a read-only root, mount /var/cache/gitops and /tmp. Nothing else is written.
ENV PATH=/opt/gitops/bin:/usr/local/bin:/usr/bin:/bin \
    GITOPS_CACHE_DIR=/var/cache/gitops
USER 65532:65532
EXPOSE 8080
# tini reaps what git and gpg leave behind, and passes SIGTERM on.
ENTRYPOINT ["tini", "--", "gitops"]
CMD ["--help"]
