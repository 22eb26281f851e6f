"""A real registry (`crane registry serve`) on loopback, behind a small front that adds TLS and logins."""

import base64
import gzip
import hashlib
import http.client
import io
import json
import re
import secrets
import ssl
import subprocess
import tarfile
import threading
from contextlib import closing, contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import trustme

from gitops.sandbox.tools import find_tool
from tests.support.web_server import LoopbackServer, Request

USERNAME, PASSWORD, IDENTITY_TOKEN = "robot", "registry-canary-password", "registry-canary-refresh"
OCI_IMAGE, OCI_INDEX = (f"application/vnd.oci.image.{name}.v1+json" for name in ("manifest", "index"))
DOCKER_IMAGE = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_LIST = "application/vnd.docker.distribution.manifest.list.v2+json"
LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"


@pytest.fixture(scope="session")
def registry_store():
    with serving_store() as host:
        yield host


@pytest.fixture
def make_registry(registry_store, tmp_path_factory):
    """make_registry(auth="token" | "basic" | None, tls=True) gives an empty `Registry`."""
    made = []

    def make(**options):
        made.append(Registry(registry_store, tmp_path_factory.mktemp("registry"), **options))
        return made[-1]

    yield make
    for one in made:
        one.server_close()


@pytest.fixture
def registry(make_registry):
    return make_registry()


@contextmanager
def serving_store():
    """The host of a registry that has no TLS and no logins."""
    command = [find_tool("crane"), "registry", "serve", "--address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"port (\d+)", server.stderr.readline())[1]
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def archive(files):
    """A tar.gz of {path: text or bytes}. A `TarInfo` as a value is added as it is."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, content in files.items():
            is_special = isinstance(content, tarfile.TarInfo)
            member = content if is_special else tarfile.TarInfo()
            data = b"" if is_special else content.encode() if isinstance(content, str) else content
            member.name, member.size = path, len(data)
            tar.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)


class Registry(LoopbackServer):
    """`env` lets gitops, crane, flux and helm trust it and log in; `ca` and `pull_secret` do so by setting.

    `requests` lists (method, path, headers). `intercept(request)` may answer one itself, and return True.
    Set `down` to answer 503, and `page_size` to page tag lists.
    """

    def __init__(self, store, folder, *, auth="token", tls=True, names=()):
        super().__init__(_Front, tls=tls)
        self.store, self.auth, self.prefix = store, auth, f"r{secrets.token_hex(5)}"
        self.realm = f"{self.url}/token"
        self.tokens = {}
        self.intercept, self.down, self.page_size, self.token_seconds = None, False, None, 300
        self.authority = trustme.CA()
        self.ca = self.authority.cert_pem.bytes().decode()
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        if tls:
            self.authority.issue_cert("127.0.0.1", *names).configure_cert(self.tls)
            self.socket = self.tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        (folder / "ca.pem").write_text(self.ca)
        (folder / "config.json").write_bytes(self.pull_secret()[".dockerconfigjson"])
        self.env = {"SSL_CERT_FILE": str(folder / "ca.pem"), "DOCKER_CONFIG": str(folder)}
        self.start()

    def pull_secret(self, password=PASSWORD, *, key=None):
        """The decoded data of a Secret."""
        auths = {key or self.host: {"auth": _encoded(f"{USERNAME}:{password}")}}
        return {".dockerconfigjson": json.dumps({"auths": auths}).encode()}

    def push_image(self, name, *, media_type=OCI_IMAGE, layers=None):
        """A new image as "team/app:1.0"; gives its digest. `layers` is {media type: bytes}."""
        return self._image(name, media_type, layers or {LAYER: archive({"id": secrets.token_hex()})})[
            "digest"
        ]

    def push_index(self, name, platforms=("linux/amd64", "linux/arm64"), *, media_type=OCI_INDEX):
        """Gives the digest of the index, and of each platform's image."""
        child_type, children = OCI_IMAGE if media_type == OCI_INDEX else DOCKER_IMAGE, {}
        for platform in platforms:
            child = self._image(name.partition(":")[0], child_type, {LAYER: archive({"id": name + platform})})
            parts = zip(("os", "architecture", "variant"), platform.split("/"), strict=False)
            children[platform] = child | {"platform": dict(parts)}
        index = self._manifest(name, media_type, manifests=list(children.values()))
        return index["digest"], {platform: child["digest"] for platform, child in children.items()}

    def asked(self, part="/manifests/"):
        """The methods and paths of the requests whose path holds `part`."""
        return [(method, path) for method, path, _ in self.requests if part in path]

    def forward(self, method, path, headers, body):
        with closing(http.client.HTTPConnection(self.store, timeout=60)) as store:
            store.request(method, re.sub("^/v2/(?=.)", f"/v2/{self.prefix}/", path), body, headers)
            answer = store.getresponse()
            kept = {name: value.replace(f"/{self.prefix}/", "/") for name, value in answer.getheaders()}
            kept.pop("Transfer-Encoding", None)
            return answer.status, kept, answer.read()

    def _image(self, name, media_type, layers):
        def blob(kind, content):
            described = _describe(kind, content)
            path = f"/v2/{name.partition(':')[0]}/blobs/uploads/?digest={described['digest']}"
            assert self.forward("POST", path, {}, content)[0] == 201
            return described

        config = blob("application/vnd.oci.image.config.v1+json", b"{}")
        return self._manifest(name, media_type, config=config, layers=[blob(*one) for one in layers.items()])

    def _manifest(self, name, media_type, **fields):
        content = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        described = _describe(media_type, content)
        repository, _, tag = name.partition(":")
        path = f"/v2/{repository}/manifests/{tag or described['digest']}"
        assert self.forward("PUT", path, {"Content-Type": media_type}, content)[0] == 201
        return described


class _Front(Request):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):  # noqa: N802
        front, url = self.server, urlsplit(self.path)
        front.requests.append((self.command, self.path, self.headers))
        body = self.read_body()
        if front.intercept and front.intercept(self):
            return
        if front.down:
            self.answer(503)
        elif url.path == "/token":
            self.grant(parse_qsl(body.decode() or url.query))
        elif not self.is_allowed(url.path):
            bearer = f'Bearer realm="{front.realm}",service="front"'
            self.answer(401, {"WWW-Authenticate": bearer if front.auth == "token" else 'Basic realm="front"'})
        elif url.path.endswith("/tags/list") and front.page_size:
            self.list_tags(url.path, dict(parse_qsl(url.query)).get("last", ""))
        else:
            wanted = ("Accept", "Content-Type", "Content-Range")
            headers = {name: self.headers[name] for name in wanted if name in self.headers}
            self.answer(*front.forward(self.command, self.path, headers, body))

    do_HEAD = do_PUT = do_PATCH = do_GET  # noqa: N815

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def has_password(self):
        return self.headers["Authorization"] == f"Basic {_encoded(f'{USERNAME}:{PASSWORD}')}"

    def is_allowed(self, path):
        if self.server.auth != "token":
            return self.server.auth is None or self.has_password()
        granted = self.server.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        repository = re.match("/v2/(.+)/(manifests|blobs|tags)/", path)
        return granted is not None and (not repository or repository[1] in granted)

    def grant(self, fields):
        """Anyone may read the repositories under public/."""
        names = {value.split(":")[1] for name, value in fields if name == "scope" and value}
        known = self.has_password() or ("refresh_token", IDENTITY_TOKEN) in fields
        if not known and (self.headers["Authorization"] or self.command == "POST"):
            return self.answer(401)
        token = secrets.token_hex()
        self.server.tokens[token] = {name for name in names if known or name.startswith("public/")}
        key = "access_token" if self.command == "POST" else "token"
        return self.answer(
            200, {}, json.dumps({key: token, "expires_in": self.server.token_seconds}).encode()
        )

    def list_tags(self, path, last):
        tags = sorted(json.loads(self.server.forward("GET", path, {}, b"")[2]).get("tags", ()))
        rest = [tag for tag in tags if tag > last]
        page = rest[: self.server.page_size]
        link = {"Link": f'<{path}?{urlencode({"last": page[-1]})}>; rel="next"'} if page != rest else {}
        self.answer(200, link, json.dumps({"tags": page}).encode())


def _describe(media_type, content):
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return {"mediaType": media_type, "size": len(content), "digest": digest}


def _encoded(text):
    return base64.b64encode(text.encode()).decode()
