"""The one child process that evaluates CEL. It starts on first use, and again after it has died."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("cel_program.py")))


class _Evaluator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def ask(self, text: str, declared: tuple[str, ...], variables: Body | None) -> tuple[str, Any]:
        """Evaluate, or with no `variables` only compile. Names are checked if any are `declared`.

        The outcome is "value" with a boolean or None, "invalid" or "error" with the library's own
        words, which may quote a secret, or "died".
        """
        request = json.dumps([text, declared, variables], default=str).encode() + b"\n"
        with self._lock:
            reply = b""
            try:
                with suppress(BrokenPipeError):
                    reply = self._exchange(request)
            finally:
                # Also after an interrupt, or the next question would get this one's answer.
                if not reply.endswith(b"\n"):
                    self.stop()
        outcome, detail = json.loads(reply) if reply.endswith(b"\n") else ("died", None)
        return outcome, detail

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(BrokenPipeError), child:
                child.kill()

    def _exchange(self, request: bytes) -> bytes:
        if self._child and self._child.poll() is not None:
            self.stop()
        is_new = self._child is None
        pipe = subprocess.PIPE
        self._child = self._child or subprocess.Popen(
            _COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        questions, answers = self._child.stdin, self._child.stdout
        assert questions and answers
        if is_new and not answers.readline():
            raise GitopsError("the CEL evaluator did not start: check that cel-expr-python is installed")
        questions.write(request)
        questions.flush()
        return answers.readline()


evaluator = _Evaluator()
atexit.register(evaluator.stop)
