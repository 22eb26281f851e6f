"""The graph of kustomizations and files that a build includes.

Each is read once, however often it is included, and the size of the result is known before any of it is made.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gitops.kustomize.generators.key_values import source_size
from gitops.kustomize.growth import ANCHOR, AliasExcess, count_values
from gitops.kustomize.loading.declared import Declared, check_buildable, read_kustomization
from gitops.kustomize.loading.documents import Loaded, is_inline, load_objects, read_inline
from gitops.kustomize.loading.folder import File, Folder, is_http, without_credentials
from gitops.kustomize.loading.remote_url import RemoteFolder, parse_remote_folder
from gitops.kustomize.options import SetAside
from gitops.kustomize.settings.error_chain import trace
from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_BASE_DEPTH, MAX_BUILD_BYTES, MAX_BUILD_OBJECTS
from gitops.manifest.tree import Tree
from gitops.manifest.yaml.spelling import CHARACTERS_A_VALUE

_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_GENERATOR_FIELDS = ("configMapGenerator", "secretGenerator")


class Part:
    """What one entry includes. `count` and `size` are its objects and bytes, at every depth."""

    def __init__(self, count: int, size: int) -> None:
        self.count = count
        self.size = size
        self.depth = 0
        self.uses = 0


class Objects(Part):
    def __init__(self, objects: list[Loaded], content: bytes = b"") -> None:
        size = len(content)
        if not content or ANCHOR.search(content):  # Aliases make objects larger than their text.
            size = CHARACTERS_A_VALUE * sum(count_values(loaded.body) for loaded in objects)
        super().__init__(len(objects) or 1, size)
        self.objects = objects


class Include(NamedTuple):
    """An entry of a kustomization. `name` is empty when its objects are written inline."""

    name: str
    place: Place
    part: "Objects | Layer"
    remote: RemoteFolder | None = None


class Layer(Part):
    """A kustomization, with its entries by field."""

    def __init__(self, folder: Folder, declared: Declared) -> None:
        generators = [entry for field in _GENERATOR_FIELDS for entry in declared.fields.get(field, ())]
        super().__init__(1 + len(generators), sum(source_size(entry, folder) for entry in generators))
        self.folder = folder
        self.fields = declared.fields
        self.place = Place(declared.locate)
        self.file_name = (declared.file or "kustomization.yaml").rpartition("/")[2]
        self.includes: dict[str, list[Include]] = {}

    def include(self, field: str, include: Include) -> None:
        self.includes.setdefault(field, []).append(include)
        part = include.part
        part.uses += 1
        self.count += part.count
        self.size += part.size
        self.depth = max(self.depth, part.depth + 1)
        self.check_limits()

    def check_limits(self) -> None:
        if self.count > MAX_BUILD_OBJECTS:
            raise GitopsError(
                f"the build includes more than the limit of {MAX_BUILD_OBJECTS:,} objects and bases"
            )
        if self.size > MAX_BUILD_BYTES:
            raise GitopsError(
                f"the build includes more than the limit of {MAX_BUILD_BYTES >> 20} MiB of objects"
            )
        if self.depth > MAX_BASE_DEPTH:
            raise _too_deep()


class Planner:
    def __init__(self, set_aside: SetAside | None = None) -> None:
        self._set_aside = set_aside
        self._layers: dict[tuple[Tree, str], Layer] = {}
        self._files: dict[tuple[Tree, str] | str, Objects] = {}
        self._checkouts: dict[RemoteFolder, Tree] = {}
        self._chain: list[Folder] = []
        self._aliases = AliasExcess()

    def top(self, start: Folder, declared: Declared | None) -> Layer:
        """The kustomization that `start.path` names, as a folder of the tree or as a URL."""
        entry = start.tree.find(start.path)
        if entry and entry.is_folder:
            return self._layer(start._replace(path=entry.path), declared)
        if not entry and (remote := parse_remote_folder(start.path)):
            return self._layer(self._check_out(start, remote))
        label = without_credentials(start.tree.label(start.path))
        raise GitopsError(f"{label} is a file, not a folder" if entry else f"no such folder: {label}")

    def _layer(self, folder: Folder, declared: Declared | None = None) -> Layer:
        key = (folder.tree, folder.path)
        for outer in self._chain:
            if outer.tree is folder.tree and folder.holds(outer.path):
                relation = (
                    "includes itself"
                    if outer.path == folder.path
                    else "holds a kustomization that includes it"
                )
                raise GitopsError(f"cycle of bases: {folder.tree.label(folder.path)} {relation}")
        if key not in self._layers:
            if len(self._chain) > MAX_BASE_DEPTH:
                raise _too_deep()
            declared = declared or read_kustomization(folder.tree, folder.path)
            if declared is None:
                raise GitopsError(
                    f"there is no kustomization.yaml in {folder.tree.label(folder.path)}",
                    hint=_misnamed_kustomization(folder),
                )
            check_buildable(declared)
            layer = Layer(folder, declared)
            try:
                layer.check_limits()
            except GitopsError as error:
                raise error.at(layer.place.location()) from None
            self._chain.append(folder)
            for field, name, place in _entries(layer):
                try:
                    layer.include(field, self._include(folder, field, name, place))
                except GitopsError as error:
                    raise trace(error, place, "included by") from None
            self._chain.pop()
            self._layers[key] = layer
        return self._layers[key]

    def _include(self, folder: Folder, field: str, name: str, place: Place) -> Include:
        if field in _PLUGIN_FIELDS and is_inline(name):
            return Include("", place, Objects(read_inline(name, place.location())))
        part, remote = self._resolve(folder, name)
        is_component = isinstance(part, Layer) and part.fields.get("kind") == "Component"
        if field == "components" and not is_component:
            raise GitopsError(
                f"{without_credentials(name)} is not a folder with a kustomization of kind Component"
            )
        if field != "components" and is_component:
            raise GitopsError(
                f"{without_credentials(name)} is a Component", hint="list it under `components`"
            )
        return Include(name, place, part, remote)

    def _resolve(self, folder: Folder, name: str) -> tuple["Objects | Layer", RemoteFolder | None]:
        if not name:
            raise GitopsError("this entry is empty")
        entry = None if "://" in name else folder.find(name)
        if entry is None:
            return self._fetch(folder, name)
        if entry.is_folder:
            if name.startswith("/"):
                raise GitopsError(f"the path of a base must be relative: {name}")
            return self._layer(folder._replace(path=entry.path)), None
        key = (folder.tree, folder.allow(entry, name))
        if key not in self._files:
            self._files[key] = self._parse(File(folder.tree.read(entry.path), folder.tree.label(entry.path)))
        return self._files[key], None

    def _fetch(self, folder: Folder, url: str) -> tuple["Objects | Layer", RemoteFolder | None]:
        """An HTTP URL may name a file or a repository, and only asking tells which."""
        remote = parse_remote_folder(url)
        if is_http(url) and (remote is None or remote._replace(path="") not in self._checkouts):
            try:
                if url not in self._files:
                    self._files[url] = self._parse(folder.read(url))
                return self._files[url], None
            except GitopsError as error:
                if remote is None or url.partition("?")[0].endswith((".yaml", ".yml", ".json")):
                    if ".git//" in url:
                        error.hint = "a path in a repository must name a folder, not a file"
                    raise
        if remote is None:
            raise folder.missing(url)
        return self._layer(self._check_out(folder, remote)), remote

    def _parse(self, file: File) -> Objects:
        objects = load_objects(file.content, file.label, set_aside=self._set_aside)
        self._aliases.add(file.content, [loaded.body for loaded in objects])
        return Objects(objects, file.content)

    def _check_out(self, referrer: Folder, remote: RemoteFolder) -> Folder:
        key = remote._replace(path="")
        if key not in self._checkouts:
            self._checkouts[key] = referrer.reach(remote.repository).checkout(
                remote.repository, remote.ref, submodules=remote.submodules, timeout=remote.timeout
            )
        root = referrer._replace(tree=self._checkouts[key], path=".", restricted=True, is_remote=True)
        entry = root.find(remote.path)
        if entry is None or not entry.is_folder:
            hint = "a remote base must be a folder" if entry else root.missing(remote.path).hint
            raise GitopsError(
                f"{without_credentials(remote.repository)} has no folder {remote.path}", hint=hint
            )
        return root._replace(path=entry.path)


def _entries(layer: Layer) -> Iterator[tuple[str, str, Place]]:
    """Each entry that includes something, with the field that it counts under."""
    for field in ("resources", "bases", "components", *_PLUGIN_FIELDS):
        for index, name in enumerate(layer.fields.get(field, ())):
            yield "resources" if field == "bases" else field, name, layer.place.at(field, index)


def _misnamed_kustomization(folder: Folder) -> str | None:
    from difflib import get_close_matches

    names = get_close_matches("kustomization.yaml", folder.tree.names(folder.path), n=1, cutoff=0.8)
    return f"there is {names[0]}; is its name misspelt?" if names else None


def _too_deep() -> GitopsError:
    return GitopsError(f"bases are nested deeper than the limit of {MAX_BASE_DEPTH}")
