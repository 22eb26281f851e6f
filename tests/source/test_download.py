import gzip
import ssl
import subprocess

import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.download import download
from tests.support.web_server import WebServer, closed_port


def get(url):
    return download(url, timeout=60)


def redirect(location):
    return lambda request: request.answer(302, {"Location": location})


def test_the_stored_copy_serves_only_while_the_server_vouches_for_it(web, slots):
    url = f"{web.url}/a.yaml"
    web.routes["/a.yaml"] = b"1"
    assert [get(url), get(url)] == [b"1", b"1"]
    assert ["If-None-Match" in headers for _, headers in web.requests] == [False, True]
    (slots()[0] / "copy").write_bytes(b"damaged")
    assert get(url) == b"1"
    web.routes["/a.yaml"] = b"2"
    assert get(url) == b"2"
    del web.routes["/a.yaml"]
    with pytest.raises(GitopsError, match="status 404"):
        get(url)


def test_credentials_stay_with_their_server_and_off_the_disk(web, slots, tmp_path):
    web.login = "me:s3cr/té"
    with WebServer(tmp_path) as storage:
        storage.routes["/blob"] = b"a"
        web.routes |= {"/a.yaml": redirect("moved"), "/moved": redirect(f"{storage.url}/blob")}
        assert get(f"http://me:s3cr%2Ft%C3%A9@{web.host}/a.yaml") == b"a"
    assert "Authorization" not in storage.requests[0][1]
    assert slots() == []


def test_errors_are_short_and_hold_no_secret(web):
    web.routes["/loop"] = redirect("/loop")
    web.routes["/local"] = redirect("file:///a.yaml")
    web.routes["/cut"] = lambda request: request.answer(200, {"Content-Length": 100}, b"half")
    closed = f"127.0.0.1:{closed_port()}"
    for place, cause in [
        (f"{web.host}/loop", "more than 10 redirects"),
        (f"{web.host}/local", "not a usable HTTP or HTTPS URL"),
        (f"{web.host}/cut", f"{web.host} is unreachable: the answer is incomplete or damaged"),
        (f"{closed}/a", f"{closed} is unreachable: cannot connect: Connection refused"),
    ]:
        with pytest.raises(GitopsError) as caught:
            get(f"http://me:s3cret@{place}?token=s3cret")
        assert str(caught.value) == f"cannot download http://{place}: {cause}"


def test_the_size_limit_counts_unpacked_bytes(web, monkeypatch):
    monkeypatch.setattr("gitops.source.download.MAX_FILE_BYTES", 200_000)
    for size in (200_000, 200_001):
        packed = gzip.compress(b"x" * size)
        web.routes[f"/{size}"] = lambda request, body=packed: request.answer(
            200, {"Content-Encoding": "gzip"}, body
        )
    assert get(f"{web.url}/200000") == b"x" * 200_000
    with pytest.raises(GitopsError, match="larger than the limit"):
        get(f"{web.url}/200001")


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_trickle_meets_the_deadline(web, start):
    def trickle(request):
        request.wfile.write(start)
        while not web.closing.wait(0.05):
            request.wfile.write(b"x")

    web.routes["/slow"] = trickle
    with pytest.raises(GitopsError, match=r"timed out after 0\.3s"):
        download(f"{web.url}/slow", timeout=0.3)


def test_https_is_verified_and_never_downgraded(web, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with WebServer(tmp_path, tls=tls) as secure:
        secure.routes |= {"/a.yaml": b"a", "/down": redirect(f"{web.url}/a.yaml")}
        with pytest.raises(GitopsError, match="certificate is not trusted"):
            get(f"{secure.url}/a.yaml")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert get(f"{secure.url}/a.yaml") == b"a"
        with pytest.raises(GitopsError, match="from HTTPS to plain HTTP"):
            get(f"{secure.url}/down")


def test_goes_through_the_proxy(web, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:pw@{web.host}")
    web.routes["http://files.invalid/a.yaml"] = b"a"
    assert get("http://files.invalid/a.yaml") == b"a"
    assert web.requests[0][1]["Proxy-Authorization"] == "Basic bWU6cHc="


def test_an_archive_that_is_labelled_as_encoded_stays_packed(web):
    packed = gzip.compress(b"tar")
    web.routes["/app.tgz"] = lambda request: request.answer(200, {"Content-Encoding": "gzip"}, packed)
    assert get(f"{web.url}/app.tgz") == packed
    assert web.requests[0][1]["Accept-Encoding"] == "identity"


def test_a_passing_failure_is_tried_again(web):
    statuses = iter([503, 429, 200])
    web.routes["/a.yaml"] = lambda request: request.answer(next(statuses), {}, b"a")
    assert get(f"{web.url}/a.yaml") == b"a"
