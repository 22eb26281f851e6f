"""The story of `make demo`: a commit lands, a real cluster follows, and a second commit changes it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gitops.cli.main import EXIT_ERROR, EXIT_INTERRUPTED, report
from gitops.manifest.errors import GitopsError
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
ROOT = "clusters/production"
OVERLAY = "apps/production/kustomization.yaml"
FOLLOW_TIMEOUT = 90
COLUMNS = (
    "DEPLOYMENT:.metadata.name,REPLICAS:.spec.replicas,IMAGE:.spec.template.spec.containers[0].image,"
    "CONFIGMAP:.spec.template.spec.containers[0].envFrom[0].configMapRef.name"
)


def main() -> None:
    kubectl = str(find_tool("kubectl"))
    print("1. Start a real etcd and kube-apiserver on loopback.")
    with tempfile.TemporaryDirectory() as scratch, Sandbox() as sandbox:
        repository = Path(scratch, "fleet")
        shutil.copytree(FIXTURES, repository)
        git(repository, "init", "--initial-branch=main")
        get = [kubectl, f"--kubeconfig={sandbox.kubeconfig}", f"--cache-dir={scratch}/kubectl", "get"]

        def deployments() -> str:
            return output([*get, "deployments", "--namespace=shop", f"--output=custom-columns={COLUMNS}"])

        print("\n2. Commit fixtures/ to a branch, and start `gitops run` on it.")
        commit(repository, "Open the shop")
        with reconciler(repository, sandbox.kubeconfig, Path(scratch)) as follow:
            follow(deployments, until="storefront:1.4.0")

            print("\n3. Commit a new image, more replicas and another log level.")
            edit(repository / OVERLAY, {"1.4.0": "1.5.0", "count: 2": "count: 5", "=info": "=warn"})
            commit(repository, "Release 1.5.0")
            follow(deployments, until="storefront:1.5.0")
    print("\nThe sandbox is gone. Now try a repository of your own: .venv/bin/gitops sync --sandbox PATH")


@contextmanager
def reconciler(repository: Path, kubeconfig: Path, scratch: Path) -> Iterator[Callable[..., None]]:
    """Run `gitops run`. Gives a function that waits for some text in a view of the cluster, and shows it."""
    config, log = scratch / "config.yaml", scratch / "run.log"
    settings = {
        "apiVersion": "config.gitops/v1",
        "kind": "ReconcilerConfig",
        "source": {"url": repository.as_uri(), "ref": {"branch": "main"}, "path": ROOT},
        "scheduling": {"repeatInterval": "1s"},
    }
    config.write_text(json.dumps(settings))
    command = [sys.executable, "-m", "gitops", "run", f"--config={config}", f"--kubeconfig={kubeconfig}"]
    with log.open("w") as file:
        environment = {**os.environ, "GITOPS_CACHE_DIR": str(scratch / "cache")}
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)

    def follow(view: Callable[[], str], *, until: str) -> None:
        started = time.monotonic()
        while until not in (seen := view()):
            if process.poll() is not None or time.monotonic() - started > FOLLOW_TIMEOUT:
                raise GitopsError("the cluster did not follow", hint=log.read_text()[-2000:])
            time.sleep(0.1)
        show(f"The cluster followed after {time.monotonic() - started:.1f} s:\n{seen}")

    try:
        yield follow
    finally:
        process.terminate()
        process.wait()


def edit(file: Path, changes: dict[str, str]) -> None:
    text = file.read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    file.write_text(text)


def commit(repository: Path, message: str) -> None:
    git(repository, "add", "--all")
    git(repository, "commit", "--message", message)
    show(git(repository, "log", "-1", "--format=%h %s"))


def git(repository: Path, *args: str) -> str:
    # The user's own hooks, signing and identity have no part in a throw-away repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
    return output(["git", "-C", repository, *identity, *args], environment)


def output(command: list[str | Path], environment: dict[str, str] | None = None) -> str:
    return subprocess.check_output(command, env=environment, text=True)


def show(text: str) -> None:
    for line in text.splitlines():
        print(f"   {line}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except GitopsError as error:
        report(error)
        sys.exit(EXIT_ERROR)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
