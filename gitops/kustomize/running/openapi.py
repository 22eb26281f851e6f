"""Which schema gives a build its merge keys and scopes."""

from gitops.kustomize.loading.plan import Layer
from gitops.kustomize.settings.error_chain import trace
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.schema import BUILTIN, Schema
from gitops.manifest.yaml import read_settings

_BUILTIN_VERSION = "v1.21.2"


class SchemaChoice:
    """As in kustomize, the first `openapi` that is met holds for the rest of the build.

    It takes the place of the built-in schema, unless that has been consulted: then it adds to it.
    """

    def __init__(self) -> None:
        self.schema = BUILTIN
        self.builtin_was_consulted = False
        self._is_made = False

    def consider(self, layer: Layer) -> None:
        settings, place = layer.fields.get("openapi", {}), layer.place.at("openapi")
        if self._is_made or not ("path" in settings or settings.get("version")):
            return
        self._is_made = True
        if "path" not in settings:
            if settings["version"] != _BUILTIN_VERSION:
                raise place.error(f"the only built-in OpenAPI version is {_BUILTIN_VERSION}")
            return
        if "version" in settings:
            raise place.error("openapi takes a path or a version, not both")
        try:
            self.schema = self._read(*layer.folder.read(settings["path"]))
        except GitopsError as error:
            raise trace(error, place, "included by") from None

    def _read(self, content: bytes, label: str) -> Schema:
        try:
            base = BUILTIN if self.builtin_was_consulted else None
            return Schema.from_openapi(read_settings(content, label), base=base)
        except GitopsError as error:
            raise error.at(Location(label)) from None
