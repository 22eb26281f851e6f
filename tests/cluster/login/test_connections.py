"""Where a connection is made as kubectl makes it, and not as the library would."""

import base64
import select
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import trustme
import yaml

from gitops.cluster.client import connect
from gitops.cluster.errors import UnreachableError
from gitops.cluster.resources import NAMESPACES
from tests.support.authorities import LENIENT
from tests.support.web_server import WebServer


class Socks(socketserver.StreamRequestHandler):
    """SOCKS5 with no login. It notes the name that it is asked for, and always joins `server.target`."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        if self.rfile.read(4)[3] != 3:  # an address, where a name is due
            return
        self.server.names.append(self.rfile.read(self.rfile.read(1)[0] + 2)[:-2].decode())
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@pytest.fixture
def socks(kubeconfig):
    address = urlsplit(yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]["server"])
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads, proxy.names, proxy.target = True, [], (address.hostname, address.port)
        proxy.cluster = {
            "server": f"https://localhost:{address.port}",
            "proxy-url": f"socks5://127.0.0.1:{proxy.server_address[1]}",
            "tls-server-name": "kubernetes",
        }
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def client_with(kubeconfig, tmp_path):
    def make(cluster):
        settings = yaml.safe_load(kubeconfig.read_text())
        settings["clusters"][0]["cluster"] |= cluster
        (tmp_path / "config").write_text(yaml.safe_dump(settings))
        return connect(kubeconfig=str(tmp_path / "config"))

    return make


def test_a_socks_proxy_resolves_the_servers_name(client_with, socks):
    with client_with(socks.cluster) as client:
        assert client.get(NAMESPACES, "", "default")
    assert socks.names == ["localhost"]


@pytest.mark.parametrize("proxied", [False, True])
def test_an_idle_connection_is_kept_alive(client_with, socks, proxied):
    with client_with(socks.cluster if proxied else {}) as client:
        assert client.get(NAMESPACES, "", "default")
        (idle,) = (connection.sock for connection in client._transport.session.pool.pool.queue if connection)
        assert idle.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert idle.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) <= 60
        assert idle.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("serve", LENIENT)
def test_an_authority_is_trusted_as_in_go(client_with, tmp_path, serve):
    def get(authority):
        cluster = {"server": server.url, "certificate-authority-data": base64.b64encode(authority).decode()}
        with client_with(cluster) as client:
            return client.get(NAMESPACES, "", "default")

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority = serve(tls, tmp_path)
    with WebServer(tmp_path, tls=tls) as server:
        server.routes["/api/v1/namespaces/default"] = b'{"kind": "Namespace"}'
        assert get(authority) == {"kind": "Namespace"}
        with pytest.raises(UnreachableError, match="issuer"):
            get(trustme.CA().cert_pem.bytes())
