"""A plain HTTP front for a real API server, which records requests and can spoil some."""

import base64
import http.client
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml

DROP_REQUEST = "close the connection before the server has the request"
DROP_ANSWER = "close the connection after the server has acted"


class ApiProxy:
    """`fault(method, path)` gives None, a DROP, or the (status, headers, body) to answer with."""

    def __init__(self, kubeconfig, folder):
        settings = yaml.safe_load(kubeconfig.read_text())
        cluster = settings["clusters"][0]["cluster"]
        self._upstream = urlsplit(cluster["server"]).netloc
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._trust = ssl.create_default_context(cadata=authority)
        self.requests = []
        self.fault = lambda method, path: None
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        settings["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self._server.server_port}"}
        self.kubeconfig = folder / "proxied-kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(settings))

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def paths(self, method):
        return [path.partition("?")[0] for sent, path in self.requests if sent == method]

    def forward(self, method, path, body, headers):
        with closing(http.client.HTTPSConnection(self._upstream, context=self._trust, timeout=60)) as server:
            server.request(method, path, body, headers)
            response = server.getresponse()
            return response.status, {}, response.read()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path))
        answer = fault = proxy.fault(self.command, self.path)
        if fault in (None, DROP_ANSWER):
            answer = proxy.forward(self.command, self.path, body, dict(self.headers))
        if fault in (DROP_REQUEST, DROP_ANSWER):
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815

    def log_message(self, *args):
        pass
