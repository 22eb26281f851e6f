"""The fields of a HelmRelease, and of its sources, that decide what it renders. Others are passed over."""

import hashlib
from typing import Any, Literal, TypeVar

from msgspec import Struct, field

from gitops.manifest.objects import Body, Manifest, mapping_at
from gitops.manifest.typed import decode
from gitops.registry.wanted import Wanted
from gitops.render.units.spec import CommonMetadata, Image, JsonPatch, LocalRef, Patch, SourceRef

HELM_GROUP = "helm.toolkit.fluxcd.io"
MAX_NAME_LENGTH = 53  # Helm's

T = TypeVar("T")


class _Part(Struct, frozen=True, rename="camel"):
    pass


class ChartSpec(_Part, frozen=True):
    chart: str
    source_ref: SourceRef
    version: str = "*"
    values_files: tuple[str, ...] = ()
    values_file: str = ""
    ignore_missing_values_files: bool = False


class _Template(_Part, frozen=True):
    spec: ChartSpec


class ValuesRef(_Part, frozen=True):
    kind: Literal["ConfigMap", "Secret"]
    name: str
    values_key: str = ""
    target_path: str = ""
    optional: bool = False
    literal: bool = False


class Kustomize(_Part, frozen=True):
    patches: tuple[Patch, ...] = ()
    patches_strategic_merge: tuple[dict[str, Any], ...] = ()
    patches_json6902: tuple[JsonPatch, ...] = ()
    images: tuple[Image, ...] = ()


class _PostRenderer(_Part, frozen=True):
    kustomize: Kustomize = Kustomize()


class _Install(_Part, frozen=True):
    crds: Literal["Create", "CreateReplace", "Skip"] = "Create"
    skip_crds: bool = field(default=False, name="skipCRDs")
    disable_hooks: bool = False
    disable_schema_validation: bool = False


class _Test(_Part, frozen=True):
    enable: bool = False


class ReleaseSpec(_Part, frozen=True):
    chart: _Template | None = None
    chart_ref: SourceRef | None = None
    release_name: str = ""
    target_namespace: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    values_from: tuple[ValuesRef, ...] = ()
    post_renderers: tuple[_PostRenderer, ...] = ()
    post_render_strategy: Literal["combined", "separate", "nohooks"] = "combined"
    common_metadata: CommonMetadata | None = None
    install: _Install = _Install()
    test: _Test = _Test()

    def name_for(self, own_name: str) -> str:
        name = self.release_name or "-".join(filter(None, [self.target_namespace, own_name]))
        if len(name) <= MAX_NAME_LENGTH:
            return name
        return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


class _LayerSelector(_Part, frozen=True):
    media_type: str = ""


class RepositorySpec(_Part, frozen=True):
    """Of a HelmRepository or an OCIRepository."""

    url: str
    secret_ref: LocalRef | None = None
    cert_secret_ref: LocalRef | None = None
    insecure: bool = False
    pass_credentials: bool = False
    ref: Wanted = Wanted()
    layer_selector: _LayerSelector = _LayerSelector()


def is_release(body: Body) -> bool:
    return body.get("kind") == "HelmRelease" and str(body.get("apiVersion")).startswith(f"{HELM_GROUP}/")


def spec_of(manifest: Manifest, shape: type[T]) -> T:
    return decode(mapping_at(manifest.body, "spec"), shape, lambda _: manifest.origin)
