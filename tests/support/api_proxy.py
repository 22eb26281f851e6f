"""A plain HTTP front for a real API server, which adds the token, records requests and can spoil some."""

import base64
import http.client
import ssl
from contextlib import closing
from urllib.parse import urlsplit

import yaml

from tests.support.web_server import LoopbackServer, Request

DROP_REQUEST = "close the connection before the server has the request"
DROP_ANSWER = "close the connection after the server has acted"


class ApiProxy(LoopbackServer):
    """`fault(method, path)` gives None, a DROP, or the (status, headers, body) to answer with."""

    def __init__(self, kubeconfig, folder):
        settings = yaml.safe_load(kubeconfig.read_text())
        cluster = settings["clusters"][0]["cluster"]
        self._upstream = urlsplit(cluster["server"]).netloc
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._trust = ssl.create_default_context(cadata=authority)
        self._login = {"Authorization": f"Bearer {settings['users'][0]['user']['token']}"}
        super().__init__(_Handler)
        self.last_headers = self.last_answer = None
        self.fault = lambda method, path: None
        settings["clusters"][0]["cluster"] = {"server": self.url}
        self.kubeconfig = folder / "proxied-kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(settings))
        self.start()

    def paths(self, method):
        return [path.partition("?")[0] for sent, path in self.requests if sent == method]

    def forward(self, method, path, body, headers):
        with closing(http.client.HTTPSConnection(self._upstream, context=self._trust, timeout=60)) as server:
            server.request(method, path, body, self._login | headers)
            response = server.getresponse()
            passed = {
                name: text for name in ("Warning", "Content-Encoding") if (text := response.getheader(name))
            }
            return response.status, passed, response.read()


class _Handler(Request):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path))
        answer = fault = proxy.fault(self.command, self.path)
        if fault in (None, DROP_ANSWER):
            answer = proxy.forward(self.command, self.path, body, dict(self.headers))
        if fault in (DROP_REQUEST, DROP_ANSWER):
            self.close_connection = True
            return
        proxy.last_headers, proxy.last_answer = self.headers, answer
        self.answer(*answer)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815
