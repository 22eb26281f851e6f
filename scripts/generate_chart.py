"""Writes deploy/chart from deploy/ and its webhook component, with `gitops chart`."""

import subprocess
import sys
from pathlib import Path

from gitops import __version__

DEPLOY = Path(__file__).parent.parent / "deploy"
OPTIONS = [
    "--name=gitops",
    f"--version={__version__}",
    f"--app-version={__version__}",
    "--key=config=ConfigMap/default",
    "--key=webhook.certManager.authority=Certificate/gitops-webhook-ca",
    "--key=webhook.certManager=Certificate/gitops-webhook",
    "--key=webhook=*/gitops-webhook*",
    "--optional=webhook.enabled=*/gitops-webhook*",
    "--optional=webhook.certManager.enabled=Certificate/*,Issuer/*",
    "--optional=webhook.certManager.authority.enabled=Certificate/gitops-webhook-ca,Issuer/*",
    "--off=webhook.enabled",
]


def generate(out_dir: Path) -> int:
    return subprocess.call(
        [sys.executable, "-m", "gitops", "chart", DEPLOY, DEPLOY / "webhook", out_dir, *OPTIONS]
    )


if __name__ == "__main__":
    sys.exit(generate(DEPLOY / "chart"))
