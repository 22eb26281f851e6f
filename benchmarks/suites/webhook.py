"""The webhook under a steady load on loopback, with its certificate renewed halfway."""

import asyncio
import json
import ssl
import subprocess
import tempfile
import time
from collections import deque
from pathlib import Path

import trustme

from benchmarks.inputs import Inputs
from benchmarks.rows import GITOPS, Row, require

RATE = 2000
SECONDS = 10
P99_SECONDS = 0.020
CONNECTIONS = 16
RECONNECT_EVERY = 200  # reviews, so that handshakes go on before, during and after the renewal
DENY_EVERY = 10
LOOPBACK = "127.0.0.1"


def request(labels: dict[str, str]) -> bytes:
    """A review of a pod with two containers, of about 4 KiB."""
    env = [{"name": f"SETTING_{number}", "value": "v" * 40} for number in range(22)]
    containers = [{"name": name, "image": f"registry.example/{name}:1", "env": env} for name in ("a", "b")]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "labels": labels}}
    asked = {
        "uid": "u",
        "operation": "CREATE",
        "namespace": "a",
        "object": pod | {"spec": {"containers": containers}},
    }
    body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": asked})
    head = f"POST /validate HTTP/1.1\r\nHost: {LOOPBACK}\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


REQUESTS = {True: request({"team": "a", "owner": "b"}), False: request({})}


class Load:
    """Reviews fall due on a fixed schedule, and each is timed from then, so that a stall counts in full."""

    def __init__(self, port: int, trust: ssl.SSLContext) -> None:
        self.port, self.trust = port, trust
        self.latencies: list[float] = []
        self.errors = 0
        self.certificates: set[bytes] = set()
        self.idle: deque[Connection] = deque()
        self.due: deque[tuple[int, float]] = deque()

    async def run(self, renew: "asyncio.Future[None]") -> float:
        """The seconds that it took. `renew` is resolved halfway."""
        await asyncio.gather(*(self._connect() for _ in range(CONNECTIONS)))
        start, connecting = time.perf_counter(), []
        for number in range(RATE * SECONDS):
            due = start + number / RATE
            if (early := due - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            if number == RATE * SECONDS // 2:
                renew.set_result(None)
            if number % RECONNECT_EVERY == 0 and self.idle:
                self.idle.popleft().close()
                connecting.append(asyncio.create_task(self._connect()))
            self.due.append((number, due))
            self.dispatch()
        while len(self.latencies) < RATE * SECONDS and time.perf_counter() < start + 3 * SECONDS:
            await asyncio.sleep(0.001)
        seconds = time.perf_counter() - start
        failed = sum(map(bool, await asyncio.gather(*connecting, return_exceptions=True)))
        self.errors += failed + RATE * SECONDS - len(self.latencies)
        for connection in self.idle:
            connection.close()
        return seconds

    def dispatch(self) -> None:
        while self.due and self.idle:
            self.idle.popleft().send(*self.due.popleft())

    async def _connect(self) -> None:
        transport, connection = await asyncio.get_running_loop().create_connection(
            lambda: Connection(self), LOOPBACK, self.port, ssl=self.trust
        )
        self.certificates.add(transport.get_extra_info("ssl_object").getpeercert(binary_form=True))
        self.idle.append(connection)
        self.dispatch()


class Connection(asyncio.Protocol):
    """Just enough HTTP to leave the cores to the server."""

    def __init__(self, load: Load) -> None:
        self._load, self._received = load, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def send(self, number: int, due: float) -> None:
        self._allowed, self._due, self._received = number % DENY_EVERY != 0, due, b""
        self._transport.write(REQUESTS[self._allowed])

    def close(self) -> None:
        self._transport.close()

    def data_received(self, data: bytes) -> None:
        self._received += data
        if self._received.endswith(b"}}"):
            verdict = b'"allowed":true' if self._allowed else b'"allowed":false'
            self._load.errors += not (
                self._received.startswith(b"HTTP/1.1 200") and verdict in self._received
            )
            self._load.latencies.append(time.perf_counter() - self._due)
            self._load.idle.append(self)
            self._load.dispatch()


def reviews(_: Inputs) -> list[Row]:
    authority, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trust)
    first, second = authority.issue_cert(LOOPBACK), authority.issue_cert(LOOPBACK)
    with tempfile.TemporaryDirectory() as scratch:
        certificate, key, log = (Path(scratch, name) for name in ("tls.crt", "tls.key", "log"))

        def write(issued: trustme.LeafCert) -> None:
            issued.cert_chain_pems[0].write_to_path(certificate)
            issued.private_key_pem.write_to_path(key)

        async def measure(load: Load) -> float:
            renew = asyncio.get_running_loop().create_future()
            renew.add_done_callback(lambda _: write(second))
            return await load.run(renew)

        write(first)
        options = ["--labels", "team,owner", "--address", LOOPBACK, "--port", "0"]
        command = [GITOPS, "webhook", "--tls-cert", certificate, "--tls-key", key, *options]
        with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr) as process:
            try:
                while "listening" not in log.read_text():
                    require(process.poll() is None, "gitops webhook has ended")
                    time.sleep(0.05)
                load = Load(json.loads(log.read_text())["port"], trust)
                seconds = asyncio.run(measure(load))
            finally:
                process.terminate()
    require(len(load.certificates) == 2, "the renewed certificate was not served")
    p99, rate = sorted(load.latencies)[len(load.latencies) * 99 // 100], len(load.latencies) / seconds
    work = f"p99 at {rate:,.0f} reviews a second"
    return [
        Row(f"{p99 * 1000:.1f} ms", work, "", "", f"under {P99_SECONDS * 1000:g} ms", p99 < P99_SECONDS),
        Row(str(load.errors), "errors, across a renewal", "", "", "none", not load.errors),
    ]


SCENARIOS = {"webhook": reviews}
