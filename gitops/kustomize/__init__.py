"""Our own kustomize engine: the same bytes as kustomize 5.8. `docs/kustomize.md` describes it."""

from gitops.kustomize.builder import build
from gitops.kustomize.loading.declared import KUSTOMIZATION_FILES, Declared, read_kustomization
from gitops.kustomize.options import Copy, Observer, Options, Remote

__all__ = [
    "KUSTOMIZATION_FILES",
    "Copy",
    "Declared",
    "Observer",
    "Options",
    "Remote",
    "build",
    "read_kustomization",
]
