"""The ExternalArtifacts of one revision, each put together once however many units read it."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.tree import Tree
from gitops.render.fetching.order import Artifact
from gitops.render.sources.ignore import IgnoringTree
from gitops.render.sources.ignore_patterns import Patterns
from gitops.render.supply.catalog import Known

if TYPE_CHECKING:
    from gitops.render.fetching.artifact_generator import Generator


class Generated:
    def __init__(self) -> None:
        self._generators: dict[Manifest, Generator] = {}
        self._views: dict[tuple[Tree, str], Tree] = {}

    def generator(self, known: Known) -> "Generator":
        from gitops.render.fetching.artifact_generator import Generator

        if known.manifest not in self._generators:
            self._generators[known.manifest] = Generator(known.manifest)
        return self._generators[known.manifest]

    def make(
        self, known: Known, name: str, assemble: Callable[[ObjectId], tuple[Tree, str, str]]
    ) -> Artifact | None:
        """`assemble` gives a source's tree, its `spec.ignore` and its revision."""

        @cache
        def open_source(source: ObjectId) -> Artifact:
            if (tenant := known.author) and source.namespace != tenant.namespace:
                cause = (
                    f"the tenant {tenant.namespace}/{tenant.name} cannot use {source} of another namespace"
                )
                raise GitopsError(cause)
            tree, ignore, revision = assemble(source)
            if (tree, ignore) not in self._views:
                self._views[tree, ignore] = IgnoringTree(tree, [Patterns.of_source(source, ignore)])
            return Artifact(self._views[tree, ignore], revision)

        if known.rival:
            raise GitopsError(f"{known.rival} makes an artifact named {name} too")
        return self.generator(known).make(name, open_source)


def is_generator(known: Known) -> bool:
    return known.manifest.id.kind == "ArtifactGenerator"


def templates_for(artifact: ObjectId, templates: Iterable[ObjectId]) -> list[ObjectId]:
    """Those of `templates` whose name some folder could turn into that of `artifact`."""
    from gitops.render.fetching.artifact_generator import may_name

    near = (one for one in dict.fromkeys(templates) if one.namespace == artifact.namespace)
    return [one for one in near if may_name(one.name.rpartition("@")[0], artifact.name)]
