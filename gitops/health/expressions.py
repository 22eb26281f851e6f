"""The CEL expressions of a Kustomization: `healthCheckExprs`, and `readyExpr` in `dependsOn`."""

import re
from functools import lru_cache

from gitops.health.cel_process import evaluator
from gitops.health.verdict import Health, State, stale_status, verdict
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

MAX_EXPRESSION_LENGTH = 16 * 1024

_ABSENT = re.compile(r'Key not found in map : "?(.*?)"?$|No value with name "(.*)"|Index error', re.DOTALL)

# The library's messages quote values, so they are recognised and never repeated.
_CAUSES = {
    "No matching overloads": "calls a function that is unknown, or does not take values of these types",
    "Applying SELECT": "reads a field of something that is no mapping",
    "Iteration budget": "visits too many list items",
    "recursion limit": "is nested too deeply",
    "has() argument": "gives has() something other than a field, such as status.phase",
    "undeclared reference": "uses an unknown name",
    "no matching overload": "applies a function or an operator to the wrong types",
    "regular expression": "has an invalid regular expression",
    "cannot convert": "converts a value to a type that cannot hold it",
    "divide by zero": "divides by zero",
}


class _AbsentFieldError(GitopsError):
    """The expression reads something that a controller may yet write."""


class Expressions:
    """One entry of `healthCheckExprs`. Bad syntax is a `GitopsError` that names the expression."""

    def __init__(self, *, current: str, in_progress: str = "", failed: str = "") -> None:
        if not current.strip():
            raise GitopsError("the expression `current` is empty")
        in_order = (
            (State.IN_PROGRESS, "inProgress", in_progress),
            (State.FAILED, "failed", failed),
            (State.CURRENT, "current", current),
        )
        self._checks = [(state, name, text) for state, name, text in in_order if text]
        for _, name, text in self._checks:
            _check_syntax(name, text)

    def assess(self, body: Body) -> Health:
        """The first true expression decides. One that cannot be evaluated yet means waiting."""
        if stale := stale_status(body):
            return stale
        for state, name, text in self._checks:
            try:
                if _is_true(name, text, body):
                    return Health(state, f"the expression `{name}` is true")
            except GitopsError as error:
                return verdict(State.IN_PROGRESS, error.cause)
        return Health(State.IN_PROGRESS, "the expression `current` is false")


def is_met(expression: str, *, own: Body, dependency: Body) -> bool:
    """Evaluate a `readyExpr`. It is not met while a field that it reads is absent."""
    try:
        return _is_true("readyExpr", expression, {"self": own, "dep": dependency}, declared=("self", "dep"))
    except _AbsentFieldError:
        return False


@lru_cache(512)
def _check_syntax(name: str, text: str) -> None:
    _run(name, text, None, ())


def _is_true(name: str, text: str, variables: Body, declared: tuple[str, ...] = ()) -> bool:
    value = _run(name, text, variables, declared)
    if value is None:
        raise GitopsError(f"the expression `{name}` gives neither true nor false")
    return value


def _run(name: str, text: str, variables: Body | None, declared: tuple[str, ...]) -> bool | None:
    subject = f"the expression `{name}`"
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise GitopsError(f"{subject} is longer than {MAX_EXPRESSION_LENGTH} characters")
    outcome, detail = evaluator.ask(text, declared, variables)
    if outcome == "value":
        return None if detail is None else bool(detail)
    if outcome == "died":
        raise GitopsError(f"{subject} was stopped: it takes too much time or memory")
    if outcome == "invalid":
        place = re.search(r"<input>:(\d+):(\d+)", detail)
        where = f" (line {place[1]}, column {place[2]})" if place else ""
        raise GitopsError(f"{subject} {_cause(detail, 'is not valid CEL')}{where}")
    if absent := _ABSENT.search(detail):
        # A key may come from the object, as in `data[spec.key]`. Only one that is written out is named.
        key = absent[1] or absent[2]
        is_written = key and re.search(rf"""(?<![\w/-]){re.escape(key)}(?![\w/-])""", text)
        raise _AbsentFieldError(
            f"{subject} reads {f'`{key}`' if is_written else 'a field'}, which is not set"
        )
    raise GitopsError(f"{subject} {_cause(detail, 'cannot be evaluated on this object')}")


def _cause(detail: str, otherwise: str) -> str:
    headline = detail.partition("\n")[0]
    return next((cause for sign, cause in _CAUSES.items() if sign in headline), otherwise)
