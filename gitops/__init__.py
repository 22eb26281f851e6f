"""A GitOps reconciler that reads a Flux or kustomize repository unchanged."""

__version__ = "0.1.0"
