"""The process's log: one JSON object a line, on stderr."""

import json
import logging
import traceback
from datetime import UTC, datetime

from gitops.config.settings import LogLevel
from gitops.manifest.errors import GitopsError

_logger = logging.getLogger("gitops")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {"logger": record.name}),
        }
        return json.dumps(entry, default=str)


def start_logging() -> None:
    """Libraries stay at warnings whatever our level, because their debug output quotes requests."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    set_level("info")


def set_level(level: LogLevel) -> None:
    _logger.setLevel(level.upper())


def log(level: LogLevel, message: str, **fields: object) -> None:
    _logger.log(logging.getLevelNamesMapping()[level.upper()], message, extra={"fields": fields})


def log_failure(message: str, error: Exception, **fields: object) -> None:
    if not isinstance(error, GitopsError):
        fields["stack"] = [
            f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)
        ]
    log("error", message, **fields, error=str(worded(error)))


def worded(error: Exception) -> GitopsError:
    """Of an error that we did not word ourselves, only its type shows: it may quote a secret."""
    return error if isinstance(error, GitopsError) else GitopsError(f"internal error: {type(error).__name__}")
