"""A real HTTP server on loopback, which serves files and, through `git http-backend`, repositories."""

import base64
import hashlib
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def closed_port():
    """A port on loopback that was ours a moment ago, and that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class LoopbackServer(ThreadingHTTPServer):
    """Serves from `start` until it is closed. A handler that stalls on purpose waits for `closing`."""

    request_queue_size = 128

    def __init__(self, handler, *, tls=False):
        super().__init__(("127.0.0.1", 0), handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.requests = []
        self.closing = threading.Event()

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class WebServer(LoopbackServer):
    """`routes` maps a path to bytes, or to a function that takes the `Request`. Any other path is Git's.

    With `login` ("name:password") set, every request needs it. `requests` lists (path, headers).
    """

    def __init__(self, git_root, *, tls=None):
        super().__init__(Request, tls=bool(tls))
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.git_root = git_root
        self.routes = {}
        self.login = None
        self.start()


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        path, _, query = self.path.partition("?")
        route = self.server.routes.get(path)
        login = self.server.login
        if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
            self.answer(401, {"WWW-Authenticate": 'Basic realm="test"'})
        elif route is None:
            self.ask_git(path, query)
        elif callable(route):
            route(self)
        elif self.headers["If-None-Match"] == (etag := f'"{hashlib.sha256(route).hexdigest()}"'):
            self.answer(304)
        else:
            self.answer(200, {"ETag": etag}, route)

    def do_POST(self):
        self.do_GET()

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def ask_git(self, path, query):
        variables = {
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(self.server.git_root),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH": os.environ["PATH"],
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(
            ["git", "http-backend"], env=variables, input=body, capture_output=True
        ).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def log_message(self, *_):
        """Keep the tests' output clean."""
