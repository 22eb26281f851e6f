"""Everything that is attached to a replica, wired together."""

import os

from aiohttp import web

from gitops.process.http_server import Place
from gitops.service.attachment import Attachment, View
from gitops.service.event_loop import EventLoop
from gitops.service.metrics import Metrics
from gitops.service.notifier import Notifier
from gitops.service.telemetry import Telemetry
from gitops.service.web.listener import Listener
from gitops.service.web.page.routes import page_routes
from gitops.service.web.probes import probe_routes
from gitops.service.web.profiles import profile_routes
from gitops.service.web.push import PushEndpoint

LOOPBACK = "127.0.0.1"


def attachments_of(view: View) -> list[Attachment]:
    def public() -> Place:
        # The kubelet probes a pod's own address, also while its settings are still missing.
        in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
        return view.config.http.address or (None if in_pod else LOOPBACK), view.config.http.port

    def page() -> Place | None:
        settings = view.config.status_page
        return (
            (settings.address or LOOPBACK, settings.port) if settings.enable and view.has_settings else None
        )

    def profile() -> Place | None:
        return (LOOPBACK, view.config.profile.port) if view.config.profile.enable else None

    loop, metrics = EventLoop(), Metrics(view)
    push = PushEndpoint(view, metrics)
    public_routes = [*probe_routes(view, metrics), web.post("/push", push.handle)]
    return [
        Telemetry(view),
        Notifier(view, loop),
        metrics,
        push,
        Listener("probes", loop, public, public_routes, private=False),
        Listener("status page", loop, page, page_routes(view), private=True),
        Listener("profiles", loop, profile, profile_routes(), private=True),
    ]
