"""One request to the API server: its deadline, and its retries."""

import itertools
import random
import re
import ssl
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple

import urllib3
from urllib3 import exceptions

from gitops import __version__
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.login.session import Session
from gitops.manifest.errors import GitopsError

JSON = "application/json"
CONNECT_SECONDS = 5.0
REQUEST_SECONDS = 60.0
MAX_ANSWER_BYTES = 256 * 1024 * 1024
ATTEMPTS = 8
FIRST_PAUSE_SECONDS = 0.02

# The server answers 500 to an object that does not fit its schema. Sending it again will not help.
_LASTING_FAULT = re.compile(rb"failed to create typed|failed to convert new object|request is too large")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Answer(NamedTuple):
    code: int
    data: bytes
    warnings: tuple[str, ...] = ()  # such as of a deprecated API. They can quote the object.


class Transport:
    """Safe to share among threads. Any request may reach the server twice."""

    def __init__(self, log_in: Callable[[], Session]) -> None:
        self._log_in = log_in
        self._login_lock = threading.Lock()
        self._has_answered = False
        self.session = log_in()
        self.guard: Callable[[], None] | None = None

    def request(
        self,
        method: str,
        path: str,
        *,
        body: bytes | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        secret: bool = False,
        seconds: float = REQUEST_SECONDS,
        attempts: int = ATTEMPTS,
        as_user: str | None = None,
        guarded: bool = False,
    ) -> Answer:
        """The server's 2xx answer, within `seconds`. Being told to slow down uses up no attempt.

        A `guarded` request asks `guard` each time before it is sent.
        """
        deadline = time.monotonic() + seconds
        headers = {
            "Accept": accept,
            "Accept-Encoding": self.session.encoding,
            "User-Agent": f"gitops/{__version__}",
        }
        if body is not None:
            headers["Content-Type"] = content_type
        failure: GitopsError
        for attempt in itertools.count(1):
            pause = FIRST_PAUSE_SECONDS * 2 ** min(attempt - 1, ATTEMPTS) * random.uniform(0.75, 1.25)
            last = attempt >= attempts
            try:
                response, data = self._send_logged_in(method, path, body, headers, deadline, as_user, guarded)
            except (exceptions.HTTPError, OSError) as error:
                failure = self._explain(error)
                last = last or not self._may_pass(error)
            else:
                self._has_answered = True
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    return Answer(response.status, data, _warnings(response))
                failure = ApiError(response.status, data, secret=secret)
                if response.status != HTTPStatus.TOO_MANY_REQUESTS:
                    last = last or response.status < 500 or bool(_LASTING_FAULT.search(data))
                else:
                    last = False
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            if last or time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
        raise failure

    def close(self) -> None:
        self.session.pool.close()

    def _send_logged_in(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        deadline: float,
        as_user: str | None,
        guarded: bool,
    ) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        """After a 401, reads the credentials again: a token file or a certificate may have been renewed."""
        for renewed in (False, True):
            session = self.session
            all_headers = urllib3.HTTPHeaderDict([*headers.items(), *session.headers(as_user)])
            if guarded and (guard := self.guard):
                guard()
            left = max(deadline - time.monotonic(), 1.0)
            response = session.pool.urlopen(
                method,
                session.prefix + path,
                body=body,
                headers=all_headers,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, total=left),
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=False,
            )
            if len(data := response.read(MAX_ANSWER_BYTES + 1)) > MAX_ANSWER_BYTES:
                response.close()
                response.release_conn()
                raise GitopsError(
                    f"the server's answer is larger than the limit of {MAX_ANSWER_BYTES >> 20} MiB"
                )
            if response.status != HTTPStatus.UNAUTHORIZED:
                return response, data
            if not renewed:
                self._renew(session)
        if session.server.startswith("http:"):
            raise UnreachableError(f"{session.label} asks for credentials, which are sent only over https")
        raise UnreachableError(f"{session.label} refused the credentials")

    def _renew(self, stale: Session) -> None:
        with self._login_lock:
            if self.session is stale:
                session = self._log_in()
                if session.server != stale.server:
                    raise UnreachableError(f"the kubeconfig no longer names {stale.label}")
                self.session = session

    def _may_pass(self, error: Exception) -> bool:
        """A server that was never there is not waited for; one that drops a connection or restarts is."""
        reason = _root_cause(error)
        if isinstance(reason, ssl.SSLCertVerificationError):
            return False
        return self._has_answered or isinstance(reason, ConnectionResetError | ssl.SSLEOFError)

    def _explain(self, error: Exception) -> GitopsError:
        if self._has_answered and isinstance(error, exceptions.ReadTimeoutError):
            return GitopsError("the server did not answer in time")
        reason = _root_cause(error)
        words = getattr(reason, "verify_message", None) or getattr(reason, "strerror", None) or reason
        return UnreachableError(f"cannot reach {self.session.label}: {words}")


def _warnings(response: urllib3.BaseHTTPResponse) -> tuple[str, ...]:
    quoted = _WARNING.findall(response.headers.get("Warning", ""))
    return tuple(re.sub(r"\\(.)", r"\1", text) for text in quoted)


def _root_cause(error: BaseException) -> BaseException:
    """urllib3 wraps the system's error in several of its own."""
    while not isinstance(error, OSError):
        inner = next((arg for arg in error.args if isinstance(arg, BaseException)), error.__cause__)
        if inner is None:
            break
        error = inner
    return error
