"""Where a kind of object lives in the API."""

from typing import NamedTuple
from urllib.parse import quote

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def is_secret(self) -> bool:
        return self.plural == "secrets"

    def path(self, namespace: str = "", name: str = "") -> str:
        """The URL of one object, or with no name, of a collection."""
        scope = f"/namespaces/{_segment(namespace)}" if namespace and self.namespaced else ""
        member = f"/{_segment(name)}" if name else ""
        return f"{group_path(self.api_version)}{scope}/{_segment(self.plural)}{member}"


CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", namespaced=True)
SECRETS = Resource("v1", "Secret", "secrets", namespaced=True)
SERVICE_ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts", namespaced=True)
NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)


def group_path(api_version: str) -> str:
    group, slash, version = api_version.partition("/")
    return f"/apis/{_segment(group)}/{_segment(version)}" if slash else f"/api/{_segment(group)}"


def versions_path(group: str) -> str:
    return f"/apis/{_segment(group)}"


def defined_by(definition: Body) -> list[Resource]:
    """What a CustomResourceDefinition serves. Nothing when it is malformed, which the server will say."""
    try:
        spec = definition["spec"]
        kind, plural = str(spec["names"]["kind"]), str(spec["names"]["plural"])
        return [
            Resource(f"{spec['group']}/{version['name']}", kind, plural, spec["scope"] == "Namespaced")
            for version in spec["versions"]
            if version["served"]
        ]
    except (KeyError, TypeError):
        return []


def _segment(text: str) -> str:
    """The server decodes a path before it routes it, so these would lead elsewhere even if escaped."""
    if text in ("", ".", "..") or "/" in text or "%" in text:
        raise GitopsError("a name or API version cannot be empty, '.' or '..', or have a stray '/' or '%'")
    return quote(text, safe="")
