"""An object in the course of a build, with the names that it has had."""

from typing import Any, NamedTuple

from gitops.kustomize.scalars.notes import ScalarNotes
from gitops.kustomize.scalars.values import is_null, text_of
from gitops.kustomize.scalars.written import UNWRITTEN, Written
from gitops.kustomize.settings.place import Place, place_at
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, Manifest
from gitops.manifest.schema import BUILTIN, Schema
from gitops.manifest.yaml import read_scalar

# kustomize's stand-in for the namespace of a cluster-scoped object. Patch targets can match it.
CLUSTER = "_non_namespaceable_"


class Name(NamedTuple):
    """What an object is or was called. `scope` is its namespace, "default" for none, or CLUSTER."""

    kind: str
    scope: str
    name: str


class Source(NamedTuple):
    """A path as reached from the top kustomization, or from the root of a remote repository.

    `maker` is the apiVersion, kind, name and namespace of the plugin that is configured there.
    """

    path: str = ""
    repo: str = ""
    ref: str = ""
    maker: tuple[str, ...] = ()


class Resource(Manifest):
    """The attributes mirror `body`: whoever changes its identity calls `refresh`."""

    __slots__ = (
        "api_version",
        "current",
        "declared_at",
        "former",
        "from_helm",
        "kind",
        "name",
        "namespace",
        "needs_hash",
        "prefixes",
        "route",
        "scalars",
        "schema",
        "source",
        "suffixes",
        "transformations",
    )

    def __init__(
        self,
        body: Body,
        declared_at: Location | Place,
        schema: Schema = BUILTIN,
        *,
        written: Written = UNWRITTEN,
    ) -> None:
        self.body = body
        self.schema = schema
        self.scalars = ScalarNotes(written)
        self.declared_at = declared_at
        self.route: tuple[Place, ...] = ()  # The entries that included it, from the top down.
        self.forget()
        self.refresh()

    @property
    def origin(self) -> Location:
        return self.declared_at.location() if isinstance(self.declared_at, Place) else self.declared_at

    @origin.setter
    def origin(self, location: Location) -> None:
        self.declared_at = location

    @property
    def place(self) -> Place:
        return self.declared_at if isinstance(self.declared_at, Place) else place_at(self.declared_at)

    @property
    def original(self) -> Name:
        return self.former[0] if self.former else self.current

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.former, self.current)

    def refresh(self) -> None:
        metadata = self.body.get("metadata")
        if type(metadata) is not dict:
            raise GitopsError("the object has no metadata.name", location=self.origin)
        self.api_version = text_or_empty(self.body.get("apiVersion"))
        self.kind = text_or_empty(self.body.get("kind"))
        self.name = text_or_empty(metadata.get("name"))
        self.namespace = text_or_empty(metadata.get("namespace"))
        scope = (
            CLUSTER
            if self.schema.is_cluster_scoped(self.api_version, self.kind)
            else self.namespace or "default"
        )
        self.current = Name(self.kind, scope, self.name)

    def remember(self) -> None:
        """Keep the present name, so that references and patches still find the object after a change."""
        if self.current not in self.former:
            self.former += (self.current,)
        self.open_annotations()

    def open_annotations(self) -> None:
        """kustomize keeps its notes in annotations, and patches rely on the map being there."""
        if not self.metadata_map("annotations"):
            metadata = self.body["metadata"]
            if metadata.get("annotations") == {}:
                self.scalars.origins.note(metadata["annotations"], UNWRITTEN)  # It loses its brackets.
            else:
                metadata["annotations"] = {}

    def forget(self) -> None:
        self.former: tuple[Name, ...] = ()
        self.prefixes: tuple[str, ...] = ()
        self.suffixes: tuple[str, ...] = ()
        self.needs_hash = False
        self.from_helm = False
        self.forget_provenance()

    def forget_provenance(self) -> None:
        """These two are the annotations that `buildMetadata` asks for."""
        self.source: Source | None = None
        self.transformations: tuple[Source, ...] = ()

    def metadata_map(self, field: str) -> dict[str, Any]:
        """The labels or the annotations; an empty map of its own when there are none."""
        pairs = self.body["metadata"].get(field)
        if type(pairs) is dict:
            return pairs
        if pairs and not is_null(pairs):
            raise self.error(f"metadata.{field} must be a map")
        return {}

    def texts(self, field: str) -> dict[str, str]:
        """A copy of the labels or the annotations, with each value as it was written."""
        return {key: text_of(value) for key, value in self.metadata_map(field).items()}

    def set_texts(self, field: str, pairs: dict[str, str]) -> None:
        """Replace the labels or the annotations. An empty map is left out."""
        if pairs:
            self.body["metadata"][field] = pairs
        else:
            self.body["metadata"].pop(field, None)

    def error(self, cause: str, *, hint: str | None = None) -> GitopsError:
        return GitopsError(cause, location=self.origin, subject=str(self), hint=hint)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


def text_or_empty(value: Any) -> str:
    """A scalar as it was written. Null, a map and a list are empty."""
    if type(value) is str:
        return value
    return "" if is_null(value) else text_of(value)


def retyped(text: str, old: Any) -> Any:
    """The value of a field whose text has changed. If it held no string, the text decides the type."""
    return text if type(old) is str else read_scalar(text, keep_spelling=True)
