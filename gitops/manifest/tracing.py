"""Marks the stages of a sync, for whoever traces them. Until somebody does, a mark costs next to nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Tracer = Callable[[str, dict[str, str]], AbstractContextManager[object]]

_tracer: Tracer | None = None


def span(stage: str, **attributes: str) -> AbstractContextManager[object]:
    """The attributes leave the process, so they must hold no secret."""
    return _tracer(stage, attributes) if _tracer else nullcontext()


def trace_with(tracer: Tracer | None) -> None:
    global _tracer
    _tracer = tracer
