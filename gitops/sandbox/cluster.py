"""A real etcd and kube-apiserver on loopback, for as long as a `with` block lasts."""

import base64
import http.client
import secrets
import signal
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NoReturn, Self

from gitops.sandbox.kubeconfig import kubeconfig_text
from gitops.sandbox.processes import Servers
from gitops.sandbox.tools import find_tool

ETCD, API_SERVER, CONTROLLERS = "etcd", "kube-apiserver", "kube-controller-manager"
LOOPBACK = "127.0.0.1"
START_TIMEOUT = 120
POLL_INTERVAL = 0.025

# Paths are relative to the private folder. etcd listens on sockets there, which it wants named like
# host:port, so no other user can reach it.
ETCD_SOCKET = "etcd:1"
CERTIFICATE, KEY, TOKENS, KUBECONFIG = "apiserver.crt", "apiserver.key", "tokens.csv", "kubeconfig"

ETCD_FLAGS = (
    "--data-dir=data",
    f"--listen-client-urls=unix://{ETCD_SOCKET}",
    f"--advertise-client-urls=unix://{ETCD_SOCKET}",
    "--listen-peer-urls=unix://etcd:2",
    "--enable-grpc-gateway=false",
    "--unsafe-no-fsync",
    # A lone member still waits out an election before it serves.
    "--heartbeat-interval=10",
    "--election-timeout=50",
)
API_SERVER_FLAGS = (
    f"--etcd-servers=unix:{ETCD_SOCKET}",
    f"--bind-address={LOOPBACK}",
    f"--advertise-address={LOOPBACK}",
    "--permit-port-sharing",
    "--endpoint-reconciler-type=none",
    # The server makes its own certificate here, and that key signs service account tokens too.
    "--cert-dir=.",
    f"--service-account-key-file={KEY}",
    f"--service-account-signing-key-file={KEY}",
    "--service-account-issuer=https://kubernetes.default.svc",
    f"--token-auth-file={TOKENS}",
    "--authorization-mode=RBAC",
    "--service-cluster-ip-range=10.96.0.0/12",
    "--allow-privileged",
    # Real repositories hold autoscalers with minReplicas 0, for clusters that have this on.
    "--feature-gates=HPAScaleToZero=true",
    # Without controllers no namespace has a default service account, and this would refuse every Pod.
    "--disable-admission-plugins=ServiceAccount",
    "--profiling=false",
)
CONTROLLER_FLAGS = (
    f"--kubeconfig={KUBECONFIG}",
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=1000",
    # No workload controllers: with no kubelet they could only overwrite a status that a test has set.
    "--controllers=namespace,garbagecollector,clusterrole-aggregation,serviceaccount,pvc-protection,pv-protection",
)


class Sandbox:
    """An empty cluster with no nodes. Inside the `with` block, `kubeconfig` gives full access to it.

    `controllers` adds namespace deletion, garbage collection and aggregated roles. `api_server_flags`
    come after ours. In the block SIGTERM and SIGHUP act like Ctrl-C, unless the program handles them.
    """

    kubeconfig: Path
    url: str

    def __init__(self, *, controllers: bool = False, api_server_flags: Sequence[str] = ()) -> None:
        self._controllers = controllers
        self._api_server_flags = api_server_flags
        self._token = secrets.token_urlsafe()

    def __enter__(self) -> Self:
        names = [ETCD, API_SERVER, *([CONTROLLERS] if self._controllers else [])]
        self._programs = {name: find_tool(name) for name in names}
        with ExitStack() as cleanup:
            cleanup.enter_context(_stop_signals_interrupt())
            self._port = cleanup.enter_context(_reserved_port())
            self._servers = cleanup.enter_context(closing(Servers()))
            self._start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def stop_api_server(self) -> None:
        """Make the cluster unreachable. Its data, address and credentials stay."""
        self._servers.stop(API_SERVER)

    def restart_api_server(self) -> None:
        """Start the API server afresh, stopped or not, and return once it is ready."""
        self.stop_api_server()
        flags = [*API_SERVER_FLAGS, f"--secure-port={self._port}", *self._api_server_flags]
        self._servers.start(self._programs[API_SERVER], flags)
        self._await(
            API_SERVER, lambda: self._serves("/readyz") and self._serves("/api/v1/namespaces/default")
        )

    def wait(self) -> NoReturn:
        """Block until interrupted. Raises when a server dies."""
        while True:
            self._servers.check()
            time.sleep(0.5)

    def _start(self) -> None:
        folder = self._servers.folder
        self.url = f"https://{LOOPBACK}:{self._port}"
        self.kubeconfig = folder / KUBECONFIG
        (folder / TOKENS).write_text(f"{self._token},admin,admin,system:masters\n")

        self._servers.start(self._programs[ETCD], ETCD_FLAGS)
        # The API server would back off for a second if it came too early.
        self._await(ETCD, (folder / ETCD_SOCKET).exists)
        self.restart_api_server()

        authority = base64.b64encode((folder / CERTIFICATE).read_bytes()).decode()
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(kubeconfig_text(server=self.url, authority=authority, token=self._token))
        if self._controllers:
            self._servers.start(self._programs[CONTROLLERS], CONTROLLER_FLAGS)
            self._await(
                CONTROLLERS, lambda: self._serves("/api/v1/namespaces/default/serviceaccounts/default")
            )

    def _await(self, server: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not is_ready():
            self._servers.check()
            if time.monotonic() > deadline:
                raise self._servers.failure(server, f"was not ready after {START_TIMEOUT} s")
            time.sleep(POLL_INTERVAL)

    def _serves(self, path: str) -> bool:
        try:
            trust = ssl.create_default_context(cafile=self._servers.folder / CERTIFICATE)
            with closing(http.client.HTTPSConnection(LOOPBACK, self._port, timeout=5, context=trust)) as api:
                api.request("GET", path, headers={"Authorization": f"Bearer {self._token}"})
                return api.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False


@contextmanager
def _reserved_port() -> Iterator[int]:
    """A free port that stays ours, across restarts too, while the API server shares it and listens."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        # Only after binding, or the kernel might hand out a port that another sandbox shares.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield holder.getsockname()[1]


@contextmanager
def _stop_signals_interrupt() -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as restore:
        for stop in (signal.SIGTERM, signal.SIGHUP):
            if in_main_thread and signal.getsignal(stop) is signal.SIG_DFL:
                signal.signal(stop, signal.default_int_handler)
                restore.callback(signal.signal, stop, signal.SIG_DFL)
        yield
