import json
import select
import socket
import ssl
import threading
from http.server import ThreadingHTTPServer

import pytest

from gitops.manifest.errors import GitopsError
from gitops.registry.artifacts import find_layer
from gitops.registry.client import Client
from gitops.registry.errors import RefusedError, UnavailableError
from gitops.registry.keychain import Keychain
from gitops.registry.reference import Reference
from gitops.registry.resolver import Request, Resolved, Resolver
from gitops.registry.transport import MAX_ANSWER_BYTES
from tests.support import web_server
from tests.support.authorities import LENIENT
from tests.support.registry import LAYER


def client_for(registry, *others, **options):
    keychain = Keychain().with_pull_secrets([("pull", registry.pull_secret())])
    return Client(keychain, ca="".join(one.ca for one in (registry, *others)), **options)


def image(registry, name="app:1"):
    return Reference.parse(f"{registry.host}/{name}")


def answering(part, *answers, forever=False):
    """An intercept that gives these answers, in turn, to requests with `part` in their method and path."""
    pending = list(answers)

    def intercept(request):
        if part in f"{request.command} {request.path}" and pending:
            request.answer(*(pending[0] if forever else pending.pop(0)))
            return True
        return False

    return intercept


def logins_seen_by(server):
    return [headers["Authorization"] for *_, headers in server.requests if "Authorization" in headers]


@pytest.mark.parametrize("status", [200, 405])
def test_without_a_digest_in_the_header_the_manifest_is_hashed(registry, status):
    digest = registry.push_image("app:1")
    registry.intercept = answering("HEAD", (status,))
    assert client_for(registry).digest(image(registry)) == digest
    assert [method for method, _ in registry.asked()] == ["HEAD", "GET"]


def test_expired_and_revoked_tokens_are_replaced(registry):
    digest, client = registry.push_image("app:1"), client_for(registry)
    client.digest(image(registry))
    registry.tokens.clear()
    registry.token_seconds = 1e-9
    assert client.digest(image(registry)) == digest
    registry.requests.clear()
    assert client.digest(image(registry)) == digest
    assert [path.partition("?")[0] for _, path in registry.asked("/")] == ["/token", "/v2/app/manifests/1"]


def test_a_registry_that_challenges_only_for_some_repositories(registry):
    digest = registry.push_image("app:1")
    registry.intercept = answering("GET /v2/", (200,))
    assert client_for(registry).digest(image(registry)) == digest


def test_a_rate_limit_is_waited_out_unless_it_outlasts_the_deadline(registry):
    digest = registry.push_image("app:1")
    registry.intercept = answering("/manifests/", (429, {"Retry-After": "1"}), (503,))
    assert client_for(registry).digest(image(registry)) == digest
    registry.requests.clear()
    registry.intercept = answering("/manifests/", (429, {"Retry-After": "3600"}))
    client = client_for(registry)
    for name in ("app:1", "app:2"):
        with pytest.raises(UnavailableError, match="limits our rate"):
            client.digest(image(registry, name))
    assert len(registry.asked()) == 1


def test_a_silent_registry_is_asked_once_and_holds_up_no_other(make_registry):
    silent, sound = make_registry(), make_registry(auth=None)
    silent.intercept = lambda _: silent.closing.wait()
    sound.push_image("app:1")
    requests = [Request(image(silent, f"app:{n}")) for n in range(100)] + [Request(image(sound))]
    *failed, last = Resolver(ca=silent.ca + sound.ca, timeout=3).resolve_all(requests).values()
    assert all(isinstance(one, UnavailableError) and "timed out" in one.cause for one in failed)
    assert isinstance(last, Resolved) and len(silent.requests) == 1


@pytest.mark.parametrize("auth", ["token", "basic"])
def test_logins_follow_neither_redirects_nor_links(make_registry, auth):
    registry, storage = make_registry(auth=auth), make_registry(auth=None)
    for one in (registry, storage):
        one.push_image("app:1", layers={LAYER: b"content"})
    client = client_for(registry, storage)
    layer = find_layer(client, image(registry))
    registry.intercept = answering(
        "/blobs/", (307, {"Location": f"{storage.url}/v2/app/blobs/{layer.digest}"})
    )
    assert client.blob(image(registry), layer) == b"content"
    link = {"Link": f'<{storage.url}/v2/app/tags/list>; rel="next"'}
    registry.intercept = answering("/tags/", (200, link, b'{"tags": ["0"]}'))
    assert client.tags(image(registry)) == ["0", "1"]
    assert len(storage.requests) == 2 and not logins_seen_by(storage)


def test_a_redirects_target_cannot_ask_for_the_login(make_registry):
    registry, other = make_registry(), make_registry()
    moved = (307, {"Location": f"{other.url}/v2/app/manifests/1"})
    registry.intercept = answering("/manifests/", moved, forever=True)
    with pytest.raises(RefusedError):
        client_for(registry, other).digest(image(registry))
    assert not logins_seen_by(other) and not other.asked("/token")


def test_https_never_leads_to_plain_http(make_registry):
    registry, plain = make_registry(), make_registry(tls=False)
    registry.intercept = answering("/manifests/", (307, {"Location": plain.url}))
    with pytest.raises(GitopsError, match="from HTTPS to plain HTTP"):
        client_for(registry).digest(image(registry))
    registry.realm = plain.realm
    with pytest.raises(GitopsError, match="does not use HTTPS"):
        client_for(registry).digest(image(registry))
    assert not plain.requests


def test_content_must_have_its_digest(registry):
    pinned = image(registry, f"app@{registry.push_image('app:1')}")
    client = client_for(registry)
    layer = find_layer(client, pinned)
    registry.intercept = answering("GET /v2/app", (200, {}, b'{"schemaVersion": 2}'), forever=True)
    for fetch in (lambda: client.manifest(pinned), lambda: client.blob(pinned, layer)):
        with pytest.raises(GitopsError, match="does not have the digest"):
            fetch()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b" " * (MAX_ANSWER_BYTES + 1), "larger than the limit"),
        (b"<html>", "not a manifest"),
        (json.dumps({"schemaVersion": 2, "layers": [{"digest": "../x"}]}).encode(), "not an OCI or Docker"),
    ],
    ids=["large", "html", "digest"],
)
def test_a_bad_manifest(registry, body, message):
    registry.intercept = answering("/manifests/", (200, {}, body))
    with pytest.raises(GitopsError, match=message):
        client_for(registry).manifest(image(registry))


def test_pages_that_go_in_a_circle(registry):
    registry.intercept = answering("/tags/", (200, {"Link": '<?last=a>; rel="next"'}, b"{}"), forever=True)
    with pytest.raises(GitopsError, match="do not end"):
        client_for(registry).tags(image(registry))


@pytest.mark.parametrize("serve", LENIENT)
def test_an_authority_is_trusted_as_in_go(registry, tmp_path, serve):
    digest, authority = registry.push_image("app:1"), serve(registry.tls, tmp_path)
    with pytest.raises(GitopsError, match="not trusted"):
        client_for(registry).digest(image(registry))
    registry.ca = authority.decode()
    assert client_for(registry).digest(image(registry)) == digest


def test_a_client_certificate(registry):
    digest = registry.push_image("app:1")
    registry.authority.configure_trust(registry.tls)
    registry.tls.verify_mode = ssl.CERT_REQUIRED
    issued = registry.authority.issue_cert("client.test")
    identity = (issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes())
    assert client_for(registry, identity=identity).digest(image(registry)) == digest
    with pytest.raises(GitopsError):
        client_for(registry).digest(image(registry))


def test_through_a_proxy(make_registry, monkeypatch):
    registry, tunnels = make_registry(auth=None, names=["registry.test"]), []
    digest = registry.push_image("app:1")

    class Tunnel(web_server.Request):
        def do_CONNECT(self):  # noqa: N802
            tunnels.append(self.path)
            self.answer(200)
            with socket.create_connection(registry.server_address) as far:
                ends = {far: self.connection, self.connection: far}
                while data := (end := select.select(list(ends), [], [])[0][0]).recv(65536):
                    ends[end].sendall(data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "localhost")
        client = client_for(registry)
        assert client.digest(Reference.parse("registry.test/app:1")) == digest
        client.close()
    assert tunnels == ["registry.test:443"]


def test_plain_http_is_for_loopback_and_insecure_registries(make_registry, monkeypatch):
    """The registry plays the proxy too, so that a host which is not loopback can be named."""
    proxy = make_registry(tls=False)
    digest, wanted = "sha256:" + "a" * 64, Reference.parse("registry.test/app:1")
    proxy.intercept = answering("", (200, {"Docker-Content-Digest": digest}), forever=True)
    for name, value in {"https_proxy": proxy.url, "http_proxy": proxy.url, "no_proxy": "localhost"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UnavailableError):
        Client(Keychain()).digest(wanted)
    assert not proxy.requests
    assert Client(Keychain(), insecure=["registry.test"]).digest(wanted) == digest


def test_a_plain_token_service_cannot_have_another_servers_secret_relayed(make_registry):
    registry, inner = make_registry(tls=False), make_registry(tls=False)
    inner.intercept = answering("/identity", (200, {}, b'{"access_token": "canary"}'), forever=True)
    registry.intercept = answering("/token", (302, {"Location": f"{inner.url}/identity"}), forever=True)
    with pytest.raises(GitopsError) as raised:
        Client(Keychain()).digest(image(registry))
    assert "Bearer canary" not in logins_seen_by(registry)
    assert not inner.requests
    assert "token service redirects" in str(raised.value)


@pytest.mark.parametrize(("count", "heeds_last"), [(2001, True), (1000, True), (1000, False)])
def test_pages_without_a_link_header(registry, count, heeds_last):
    tags = [f"v{number:05}" for number in range(count)]

    def page(request):
        if "/tags/" not in request.path:
            return False
        last = request.path.partition("last=")[2] if heeds_last else ""
        request.answer(200, {}, json.dumps({"tags": [tag for tag in tags if tag > last][:1000]}).encode())
        return True

    registry.intercept = page
    assert client_for(registry).tags(image(registry)) == tags


def test_a_token_is_asked_for_the_reading_scopes_that_a_refusal_names(registry):
    digest = registry.push_image("app:1")
    scope = "repository:group/app:pull repository:other:pull,push"
    challenge = {"WWW-Authenticate": f'Bearer realm="{registry.realm}",service="front",scope="{scope}"'}
    registry.intercept = answering("/manifests/", (401, challenge))
    assert client_for(registry).digest(image(registry)) == digest
    assert list(registry.tokens.values()) == [{"app"}, {"app", "group/app"}]
