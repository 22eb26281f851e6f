"""Flux's variables in a chart's source, which Helm is not going to fill in."""

import re

from gitops.manifest.objects import Manifest
from gitops.manifest.yaml import texts_in

_VARIABLE = re.compile(r"(?<!\$)\$\{[A-Za-z_]\w*(:?[=-][^}]*)?\}")


def variable_advice(manifests: list[Manifest]) -> list[str]:
    """Only single words count: in longer text, it is more likely a shell's variable, or an example."""
    holders = [
        manifest
        for manifest in manifests
        if any(_VARIABLE.search(text) and len(text.split()) == 1 for text in texts_in(manifest.body))
    ]
    if not holders:
        return []
    who = f"{holders[0].id} and {len(holders) - 1} more hold" if holders[1:] else f"{holders[0].id} holds"
    return [
        f"{who} `${{...}}`, which is exported as text; "
        "if these are Flux's, pipe `gitops build kustomization NAME --dry-run` in and give - as SOURCE"
    ]
