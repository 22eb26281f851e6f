"""The program that evaluates CEL: a line of JSON in, a line of JSON out, until its input ends.

CEL has no loops, yet a short expression can double a string thirty times, and native code cannot be
interrupted. So it runs in a process of its own, which the kernel ends when it takes too much.
"""

import json
import resource
import signal
import sys
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel

MAX_CPU_SECONDS = 2  # for one expression
MAX_MEMORY_BYTES = 512 * 1024 * 1024
MAX_COMPILED_EXPRESSIONS = 512

_LIKE_FLUX = "extensions: [{name: optional}, {name: strings}, {name: sets}, {name: encoders}]"


@cache
def _environment(declared: tuple[str, ...]) -> cel.Env:
    variables = dict.fromkeys(declared, cel.Type.Map(cel.Type.STRING, cel.Type.DYN))
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(_LIKE_FLUX), variables=variables)


@lru_cache(MAX_COMPILED_EXPRESSIONS)
def _compile(text: str, declared: tuple[str, ...]) -> cel.Expression:
    return _environment(declared).compile(text, disable_check=not declared)


def _answer(text: str, declared: list[str], variables: dict[str, Any] | None) -> tuple[str, Any]:
    try:
        compiled = _compile(text, tuple(declared))
    except (RuntimeError, TypeError) as error:
        return "invalid", str(error)
    if variables is None:
        return "value", None
    try:
        result = compiled.eval(data=variables)
        if result.type() == cel.Type.ERROR:
            return "error", result.value()
        return "value", result.value() if result.type() == cel.Type.BOOL else None
    except (RuntimeError, TypeError, ValueError) as error:
        return "error", str(error)


def _number(digits: str) -> int | float:
    """The server writes a large float without an exponent, and CEL's integers have 64 bits."""
    return int(digits) if abs(int(digits)) < 2**63 else float(digits)


def _serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the objects may be Secrets
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        print(json.dumps(_answer(*json.loads(line, parse_int=_number))), flush=True)


if __name__ == "__main__":
    _serve()
