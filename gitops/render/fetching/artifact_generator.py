"""A Flux ArtifactGenerator, whose ExternalArtifacts are put together from other sources."""

import posixpath
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, field

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.manifest.patterns import compiled
from gitops.manifest.tree import Tree
from gitops.manifest.typed import Record, decode
from gitops.render.fetching.order import Artifact
from gitops.render.units.unit import SOURCE_GROUP
from gitops.source.copying import Composer, Copy, Strategy, entries_in

MAX_ARTIFACTS = 10_000  # of one generator, over all the folders that its pattern matches

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")

# The bounds are those of Flux's CRD.
_FromAlias = Annotated[str, Meta(pattern=r"^@[a-z0-9_-]+/", max_length=1024)]


class _Source(Record, frozen=True):
    alias: str
    kind: str
    name: str
    namespace: str = ""


class _Copy(Record, frozen=True):
    to: Annotated[str, Meta(pattern="^@artifact/", max_length=1024)]
    origin: _FromAlias = field(name="from")
    exclude: Annotated[tuple[str, ...], Meta(max_length=100)] = ()
    strategy: Strategy = "Overwrite"


class _Output(Record, frozen=True):
    name: str
    copy: Annotated[tuple[_Copy, ...], Meta(min_length=1)]
    revision: str = ""
    origin_revision: str = ""


class _Spec(Record, frozen=True):
    sources: Annotated[tuple[_Source, ...], Meta(max_length=1000)]
    artifacts: Annotated[tuple[_Output, ...], Meta(max_length=1000)]
    path_pattern: _FromAlias | None = None
    common_metadata: Any = None


class _Declaration(Record, frozen=True):
    spec: _Spec


class _Recipe(NamedTuple):
    output: _Output
    captures: dict[str, str]


# Gives a source's files, less those that it ignores. Equal artifacts have equal files.
Open = Callable[[ObjectId], Artifact]


class Generator:
    """It remembers what it has made, for as long as the sources stay the same."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        fields = {"spec": mapping_at(manifest.body, "spec")}
        self._spec = decode(fields, _Declaration, lambda _: manifest.origin).spec
        self.sources = {
            one.alias: ObjectId(SOURCE_GROUP, one.kind, one.namespace or manifest.id.namespace, one.name)
            for one in self._spec.sources
        }
        if len(self.sources) < len(self._spec.sources):
            raise GitopsError("two of spec.sources have the same alias")
        self._recipes: dict[Tree | None, dict[str, _Recipe]] = {}
        self._made: dict[object, Artifact] = {}

    def make(self, name: str, open_source: Open) -> Artifact | None:
        """None if it makes no artifact of this name. Only the sources that this one uses are opened."""

        def opened(path: str) -> Artifact:
            alias = path.partition("/")[0].removeprefix("@")
            if alias not in self.sources:
                raise GitopsError(f"spec.sources has no alias {alias!r}")
            return open_source(self.sources[alias])

        scanned = opened(self._spec.path_pattern).tree if self._spec.path_pattern else None
        if scanned not in self._recipes:
            self._recipes[scanned] = self._expand(scanned)
        if (recipe := self._recipes[scanned].get(name)) is None:
            return None
        parts = tuple(opened(copy.origin) for copy in recipe.output.copy)
        named = (opened(recipe.output.revision),) if recipe.output.revision else parts
        if (key := (name, scanned, parts, named)) not in self._made:
            revision = ", ".join(dict.fromkeys(part.revision for part in named if part.revision))
            self._made[key] = Artifact(self._compose(name, recipe, parts), revision)
        return self._made[key]

    def _compose(self, name: str, recipe: _Recipe, parts: tuple[Artifact, ...]) -> Tree:
        composer = Composer(f"ExternalArtifact/{self._manifest.id.namespace}/{name}:")
        for copy, part in zip(recipe.output.copy, parts, strict=True):
            paths = (copy.origin, copy.to)
            if self._spec.path_pattern:
                paths = (_filled(copy.origin, recipe.captures), _filled(copy.to, recipe.captures))
            pattern, to = (path.partition("/")[2] for path in paths)
            try:
                composer.apply(Copy(part.tree, pattern, to, copy.exclude, copy.strategy))
            except GitopsError as error:
                raise error.via(f"copying {paths[0]} to {paths[1]} for the artifact {name}") from None
        return composer.tree

    def _expand(self, scanned: Tree | None) -> dict[str, _Recipe]:
        pattern = (self._spec.path_pattern or "").partition("/")[2]
        recipes = {}
        folders = _captures(scanned, pattern) if scanned else [{}]
        if len(folders) * len(self._spec.artifacts) > MAX_ARTIFACTS:
            raise GitopsError(f"spec.pathPattern makes more than the limit of {MAX_ARTIFACTS} artifacts")
        for captures in folders:
            for output in self._spec.artifacts:
                name = _filled(output.name, {key: value.lower() for key, value in captures.items()})
                if name in recipes:
                    raise GitopsError(f"two artifacts have the name {name}")
                recipes[name] = _Recipe(output, captures)
        return recipes


def may_name(template: str, name: str) -> bool:
    """Whether some folder could give an artifact of this name."""
    return bool(_matcher(template).fullmatch(name))


def _captures(tree: Tree, pattern: str) -> list[dict[str, str]]:
    """For each folder that matches, what stands in the place of each placeholder."""
    keys = _PLACEHOLDER.findall(pattern)
    if len(set(keys)) < len(keys) or re.search("[{}]", _PLACEHOLDER.sub("", pattern)):
        raise GitopsError("spec.pathPattern has a placeholder that is repeated, or is not a {word}")
    found: dict[str, tuple[str, ...]] = {".": ()}
    for step in pattern.split("/"):
        found = {
            path: (*values, *match.groups())
            for folder, values in found.items()
            for path, is_folder in entries_in(tree, folder)
            if is_folder and (match := _matcher(step).fullmatch(ascii(posixpath.basename(path))[1:-1]))
        }
    for path, values in found.items():
        if not all(map(_LABEL_VALUE.fullmatch, values)):
            raise GitopsError(f"spec.pathPattern matches {path}, whose name cannot be the value of a label")
    return [dict(zip(keys, values, strict=True)) for values in found.values()]


def _matcher(template: str) -> Any:
    return compiled("(.+)".join(re.escape(ascii(text)[1:-1]) for text in _PLACEHOLDER.split(template)[::2]))


def _filled(template: str, captures: dict[str, str]) -> str:
    try:
        return _PLACEHOLDER.sub(lambda found: captures[found[1]], template)
    except KeyError as error:
        raise GitopsError(f"spec.pathPattern does not define {{{error.args[0]}}}") from None
