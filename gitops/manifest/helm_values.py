"""Helm's way of laying values over one another, which Flux's ArtifactGenerator has too."""

from gitops.manifest.objects import Body


def merged(base: Body, over: Body) -> Body:
    """Mappings are merged, and anything else is replaced. The result shares parts with both."""
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result
