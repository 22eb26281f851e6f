"""The text of a patch, in a file or inline: reading it once a build, and finding its lines."""

from typing import NamedTuple

from gitops.kustomize.edits.json_patch import Operation, parse_operations
from gitops.kustomize.loading.documents import Loaded, load_objects
from gitops.kustomize.loading.folder import File
from gitops.kustomize.running.step import Context, Step
from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.yaml import find_line


class PatchText(NamedTuple):
    """An inline patch has no label. `setting` holds it, and began with `blank_lines` that were cut off."""

    file: File
    setting: Place
    blank_lines: int = 0

    def place(self, document_line: int | None = None) -> Place:
        """The top of one of its documents."""
        content, first = self.file.content, document_line or 1
        return Place(lambda path: self._location(find_line(content, path, document_line=first)))

    def operations(self, context: Context) -> list[Operation]:
        """As a JSON patch."""
        content, label = self.file
        key = ("operations", content)
        if key not in context.parsed:
            try:
                context.parsed[key] = parse_operations(content, label)
                context.growth.aliases.add(content, context.parsed[key])
            except GitopsError as error:
                raise self._blamed(error) from None
        operations: list[Operation] = context.parsed[key]
        return operations

    def documents(self, context: Context) -> list[Loaded]:
        """As strategic merge patches."""
        file = self.file
        if file not in context.parsed:
            try:
                context.parsed[file] = load_objects(file.content, file.label, as_patch=True)
                context.growth.aliases.add(file.content, [loaded.body for loaded in context.parsed[file]])
            except GitopsError as error:
                raise self._blamed(error) from None
        documents: list[Loaded] = context.parsed[file]
        return documents

    def _location(self, line: int | None) -> Location:
        if self.file.label:
            return Location(self.file.label, line)
        return (self.setting.at(self.blank_lines + line - 1) if line else self.setting).location()

    def _blamed(self, error: GitopsError) -> GitopsError:
        error.location = self._location(error.location.line if error.location else None)
        return error


def patch_of(step: Step, context: Context, *, inline: str, strip: bool = False) -> PatchText:
    """The patch of a step that has either a `path` or the setting named `inline`."""
    written, path = step.settings.get(inline, ""), step.settings.get("path")
    text = written.strip() if strip else written
    if bool(text) == bool(path):
        raise GitopsError("a patch must be given either by `path` or inline, and not both")
    if path:
        return PatchText(context.folder.read_sealed(path), step.place)
    return PatchText(File(text.encode(), ""), step.place.at("patch"), written.partition(text)[0].count("\n"))
