"""Where images are found, and what they become. kbld's rules are a subset of these."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import field

from gitops.config.common import about
from gitops.config.field_steps import Steps, require_one
from gitops.config.matchers import ResourceMatchers
from gitops.manifest.errors import GitopsError
from gitops.manifest.patterns import compiled
from gitops.manifest.semver import check_range
from gitops.manifest.typed import Record

Exact = Annotated[str, about("This very text, such as `nginx:1.27`.")]
Repo = Annotated[str, about("This name as it is written, with any tag or digest.")]


def _check(check: Callable[[str], object], text: str) -> None:
    try:
        if text:
            check(text)
    except GitopsError as error:
        raise ValueError(error.cause) from None


class KeyMatcher(Record, frozen=True, omit_defaults=True):
    name: Annotated[str, about("A key, at any depth.")] = ""
    path: Annotated[Steps, about("The way from the top of the object, or of an embedded document.")] = ()
    glob: Annotated[str, about("A glob for a key, such as `*Image`.")] = ""
    env: Annotated[str, about("A glob for the names of environment variables, whose values are meant.")] = ""

    def __post_init__(self) -> None:
        require_one(self)


class ValueMatcher(Record, frozen=True, omit_defaults=True):
    image: Exact = ""
    image_repo: Repo = ""
    regex: Annotated[str, about("RE2. The image is the group `image`, or the first, or the match.")] = ""

    def __post_init__(self) -> None:
        require_one(self)
        _check(compiled, self.regex)


class Empty(Record, frozen=True):
    pass


class Embedded(Record, frozen=True, omit_defaults=True):
    search_rules: Annotated[
        tuple["SearchRule", ...], about("The rules for inside. Default: the same as outside.")
    ] = ()


class Split(Record, frozen=True, omit_defaults=True):
    registry: Annotated[str, about("The key of the registry, which may be absent.")] = "registry"
    repository: Annotated[str, about("The key of the repository.")] = "repository"
    tag: Annotated[str, about("The key of the tag. Without a tag, nothing is pinned.")] = "tag"
    digest: Annotated[str, about("The key for the digest. Default: it follows the tag.")] = ""


class UpdateStrategy(Record, frozen=True, omit_defaults=True):
    entire_value: Annotated[Empty | None, about("The value is an image. This is the default.")] = None
    none: Annotated[Empty | None, about("The value is left alone.")] = None
    json: Annotated[Embedded | None, about("The value is JSON text to search.")] = None
    yaml: Annotated[Embedded | None, about("The value is YAML or JSON text to search.")] = None
    split: Annotated[Split | None, about("The value is a mapping of an image's parts.")] = None

    def __post_init__(self) -> None:
        require_one(self)


class SearchRule(Record, frozen=True, omit_defaults=True):
    key_matcher: Annotated[KeyMatcher | None, about("Which fields.")] = None
    value_matcher: Annotated[ValueMatcher | None, about("Which values.")] = None
    update_strategy: Annotated[UpdateStrategy | None, about("What the value holds.")] = None
    resource_matchers: ResourceMatchers = ()

    def __post_init__(self) -> None:
        if self.key_matcher is None and self.value_matcher is None:
            raise ValueError("needs keyMatcher or valueMatcher")


class Prereleases(Record, frozen=True):
    identifiers: Annotated[tuple[str, ...], about("Only those with one of these labels, such as `rc`.")] = ()


class Semver(Record, frozen=True):
    constraints: Annotated[str, about("A range, such as `>=1.2.0 <2.0.0`. Default: any version.")] = ""
    prereleases: Annotated[Prereleases | None, about("Let pre-releases count.")] = None

    def __post_init__(self) -> None:
        _check(check_range, self.constraints)


class TagSelection(Record, frozen=True):
    semver: Annotated[Semver, about("The highest tag in a range.")]


class PlatformSelection(Record, frozen=True):
    os: Annotated[str, about("Such as `linux`.")]
    architecture: Annotated[str, about("Such as `arm64`.")]
    variant: Annotated[str, about("Such as `v7`.")] = ""
    os_version: Annotated[str, about("For Windows.")] = field(default="", name="os.version")
    os_features: Annotated[tuple[str, ...], about("All needed.")] = field(default=(), name="os.features")
    features: Annotated[tuple[str, ...], about("CPU features that are all needed.")] = ()


class Override(Record, frozen=True, omit_defaults=True):
    image: Exact = ""
    image_repo: Repo = ""
    new_image: Annotated[str, about("What to use in its place.")] = ""
    preresolved: Annotated[bool, about("`newImage` is written as it is, and no registry is asked.")] = False
    tag_selection: Annotated[TagSelection | None, about("Choose among the registry's tags.")] = None
    platform_selection: Annotated[PlatformSelection | None, about("Pin one image of an index.")] = None
    origins: Annotated[tuple[dict[str, Any], ...], about("kbld's notes, kept for its annotation.")] = ()
    resource_matchers: ResourceMatchers = ()

    def __post_init__(self) -> None:
        require_one(self, "image", "image_repo")
        if not self.new_image and (self.preresolved or not (self.tag_selection or self.platform_selection)):
            raise ValueError("needs newImage")


class Exclusion(Record, frozen=True, omit_defaults=True):
    image: Exact = ""
    image_repo: Repo = ""
    glob: Annotated[str, about("A glob for the whole image, such as `registry.local/*`.")] = ""
    resource_matchers: ResourceMatchers = ()

    def __post_init__(self) -> None:
        if self.image or self.image_repo or self.glob or not self.resource_matchers:
            require_one(self, "image", "image_repo", "glob")


class ImageRules(Record, frozen=True):
    """What both the settings and a kbld `Config` can say."""

    search_rules: Annotated[
        tuple[SearchRule, ...], about("Where images are. The first match wins; the key `image` comes last.")
    ] = ()
    overrides: Annotated[tuple[Override, ...], about("What an image becomes. The first match wins.")] = ()
    exclusions: Annotated[tuple[Exclusion, ...], about("Images and objects that are left alone.")] = ()


class Images(ImageRules, frozen=True):
    resolve: Annotated[bool, about("Pin images even where there is no rule.")] = False
    default_rule: Annotated[bool, about("Whether the key `image` is searched without a rule.")] = True
    format: Annotated[
        Literal["tagged", "kbld"], about("`name:tag@digest`, or kbld's `registry/repository@digest`.")
    ] = "tagged"
    annotation: Annotated[bool, about("Add the annotation `kbld.k14s.io/images`.")] = False
    platform: Annotated[PlatformSelection | None, about("Pin this platform's image, not the index.")] = None
    mirrors: Annotated[
        dict[str, tuple[str, ...]] | None, about("For a registry, the hosts that are asked before it.")
    ] = None
    certificate_authority: Annotated[str, about("PEM certificates to trust beside the system's.")] = ""
    insecure_registries: Annotated[tuple[str, ...], about("Registries that speak plain HTTP.")] = ()

    @property
    def in_force(self) -> bool:
        return bool(self.resolve or self.search_rules or self.overrides or self.exclusions)
