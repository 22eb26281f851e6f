"""Keeping the rules and the certificate up to date, away from the thread that answers."""

import threading
import time
from collections.abc import Callable

from gitops.admission.certificate import Certificate
from gitops.admission.endpoints import Endpoints
from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import ReconcilerConfig
from gitops.policy.standard import Standard
from gitops.process.logs import log, log_failure, set_level, worded
from gitops.process.settings_watch import SettingsWatch

LOOK_EVERY_SECONDS = 1.0


def follow_certificate(certificate: Certificate) -> None:
    def look() -> None:
        if certificate.refresh():
            log("info", "certificate renewed")

    _repeat(look, "cannot renew the certificate")


def follow_settings(read: Callable[[], ConfigText], endpoints: Endpoints) -> None:
    watch = SettingsWatch(read, load_config)
    adopted: ReconcilerConfig | None = None

    def look() -> None:
        nonlocal adopted
        watch.look()
        if watch.current and watch.current != adopted:
            adopted = watch.current
            endpoints.standard = Standard(adopted.policy.rules)
            set_level(adopted.log_level)
            log("info", "settings loaded", labels=[rule.name for rule in adopted.policy.rules])
        if watch.error:
            raise watch.error.with_traceback(None)

    _repeat(look, "cannot load the settings")


def _repeat(look: Callable[[], None], complaint: str) -> None:
    """A failure is logged once, and what was loaded before stays in use."""

    def run() -> None:
        last = ""
        while True:
            try:
                look()
                last = ""
            except Exception as error:
                if str(worded(error)) != last:
                    log_failure(complaint, error)
                last = str(worded(error))
            time.sleep(LOOK_EVERY_SECONDS)

    threading.Thread(target=run, daemon=True).start()
