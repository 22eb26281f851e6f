"""Writes the files that are made from the code: the settings' reference and schema, and deploy/."""

from pathlib import Path

from gitops.cli.options.common import DEFAULT_INSTANCE, DEFAULT_NAMESPACE
from gitops.config.reference import reference_tables
from gitops.config.reference_outline import outline
from gitops.config.schema import schema_text
from gitops.config.settings import Scheduling
from gitops.install.manifests import manifests
from gitops.install.webhook import webhook_manifests
from gitops.install.wishes import Wishes, settle
from gitops.manifest.yaml import write_documents
from gitops.sync.instance import Instance

CHECKOUT = Path(__file__).parent.parent
REFERENCE = "docs/configuration.md"
MARK = "<!-- The rest is written by scripts/generate.py. -->\n"
HEADER = "# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.\n"
PLACEHOLDER_URL = "https://git.example/fleet.git"


def generated() -> dict[str, str]:
    introduction = (CHECKOUT / REFERENCE).read_text("utf-8").partition(MARK)[0]
    return {
        REFERENCE: f"{introduction}{MARK}\n{reference_tables(outline())}",
        "docs/config.schema.json": schema_text(),
        **{f"deploy/{name}": HEADER + write_documents(bodies) for name, bodies in deploy().items()},
    }


def deploy() -> dict[str, list[dict]]:
    # Defaults that are spelt out, so that an overlay's author and the chart's values show them.
    shown = {"scheduling.repeatInterval": Scheduling().repeat_interval, "policy.requiredLabels": []}
    settings = settle(Wishes(None, {"source.url": PLACEHOLDER_URL, **shown}))
    instance = Instance(DEFAULT_NAMESPACE, DEFAULT_INSTANCE)
    base = folder("v1beta1", "Kustomization", manifests(instance, settings.config, settings.document))
    webhook = folder("v1alpha1", "Component", webhook_manifests(instance, settings.config))
    return base | {f"webhook/{name}": bodies for name, bodies in webhook.items()}


def folder(version: str, kind: str, bodies: list[dict]) -> dict[str, list[dict]]:
    files: dict[str, list[dict]] = {}
    for body in bodies:
        files.setdefault(f"{body['kind'].lower()}.yaml", []).append(body)
    listing = {"apiVersion": f"kustomize.config.k8s.io/{version}", "kind": kind, "resources": list(files)}
    return {"kustomization.yaml": [listing], **files}


if __name__ == "__main__":
    for name, text in generated().items():
        (CHECKOUT / name).parent.mkdir(exist_ok=True)
        (CHECKOUT / name).write_text(text, "utf-8")
