"""Sends a span for each stage of a sync to the settings' OpenTelemetry collector."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gitops import __version__
from gitops.manifest.tracing import trace_with
from gitops.service.attachment import Attachment, View

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.sdk.trace import TracerProvider

EXPORT_SECONDS = 5
EXPORT_EVERY_MILLISECONDS = 1000
MAX_QUEUED_SPANS = 20_000
TRACES_PATH = "/v1/traces"
ROOT_STAGE = "sync"


class Telemetry(Attachment):
    def __init__(self, view: View) -> None:
        self._view = view
        self._endpoint = ""
        self._provider: TracerProvider | None = None
        self._root: Context | None = None

    def maintain(self) -> None:
        if (endpoint := self._view.config.otlp_endpoint) != self._endpoint:
            trace_with(None)
            if self._provider:
                threading.Thread(target=self._provider.shutdown, name="telemetry", daemon=True).start()
            self._provider, self._endpoint = self._connect(endpoint) if endpoint else None, endpoint
            trace_with(self._span if endpoint else None)

    def close(self) -> None:
        if self._provider:
            self._provider.shutdown()

    def _connect(self, endpoint: str) -> "TracerProvider":
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        logging.getLogger("opentelemetry").setLevel(logging.ERROR)  # It warns of every retry.
        url = (endpoint if "://" in endpoint else f"http://{endpoint}").rstrip("/").removesuffix(TRACES_PATH)
        facts = {
            "service.name": "gitops",
            "service.version": __version__,
            "gitops.instance": str(self._view.instance),
        }
        provider = TracerProvider(resource=Resource.create(facts), shutdown_on_exit=False)
        exporter = OTLPSpanExporter(url + TRACES_PATH, timeout=EXPORT_SECONDS)
        provider.add_span_processor(
            BatchSpanProcessor(exporter, MAX_QUEUED_SPANS, schedule_delay_millis=EXPORT_EVERY_MILLISECONDS)
        )
        return provider

    @contextmanager
    def _span(self, stage: str, attributes: dict[str, str]) -> Iterator[None]:
        from opentelemetry import context, trace

        tracer = self._provider.get_tracer("gitops") if self._provider else trace.NoOpTracer()
        # A unit's thread knows nothing of the sync that it works for.
        parent = None if stage == ROOT_STAGE or trace.get_current_span().is_recording() else self._root
        # An exception's text might quote a secret.
        with tracer.start_as_current_span(
            stage, parent, attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            if stage == ROOT_STAGE:
                self._root = context.get_current()
            try:
                yield
            except BaseException:
                span.set_status(trace.StatusCode.ERROR)
                raise
