import json
import subprocess
import sys

SCRIPT = """
import logging, warnings
from gitops.process.logs import *
start_logging()
log("debug", "below the level")
set_level("debug")
log("debug", 'two\\n"lines"', count=1)
logging.getLogger("urllib3").debug("s3cret")
warnings.warn("old")
try:
    int("s3cret")
except ValueError as error:
    log_failure("sync failed", error)
"""


def test_every_line_is_json_and_quotes_no_foreign_detail():
    stderr = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stderr
    ours, warning, failure = map(json.loads, stderr.splitlines())
    assert (ours["level"], ours["message"], ours["count"]) == ("debug", 'two\n"lines"', 1)
    assert warning["logger"] == "py.warnings"
    assert (failure["error"], len(failure["stack"])) == ("internal error: ValueError", 1)
    assert "s3cret" not in stderr
