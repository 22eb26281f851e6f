"""The rules in force for one unit, from the settings, from kbld's documents and from locks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Generic, NamedTuple, TypeVar

from gitops.config.image_rules import Exclusion, ImageRules, Images, KeyMatcher, Override, SearchRule
from gitops.config.matchers import matches
from gitops.images.names import Name
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.kbld import IMAGES_LOCK, IMGPKG_API_VERSION, KBLD_API_VERSION, KBLD_KINDS
from gitops.manifest.objects import Body, path_text
from gitops.manifest.typed import Record, decode
from gitops.manifest.yaml import read_settings

T = TypeVar("T")
Locate = Callable[[Sequence[str | int]], Location]

LOCK_ID = "kbld.carvel.dev/id"
LOCK_ORIGINS = "kbld.carvel.dev/origins"

_ABOUT_THE_DOCUMENT = ("apiVersion", "kind", "metadata", "minimumRequiredVersion")
_BUILDING = ("sources", "destinations")


class RuleSource(NamedTuple):
    """Rules as they were written. `under` is their path in that document."""

    rules: ImageRules
    locate: Locate | None = None
    under: tuple[str, ...] = ()


class Placed(NamedTuple, Generic[T]):
    """A rule, and how messages name it."""

    rule: T
    source: RuleSource
    path: tuple[str | int, ...]

    @property
    def location(self) -> Location | None:
        locate = self.source.locate
        return locate((*self.source.under, *self.path)) if locate else None

    def __str__(self) -> str:
        location = self.location
        return path_text((*self.source.under, *self.path)) + (f" at {location}" if location else "")


class _KbldOverride(Override, frozen=True):
    metas: Any = None  # Older locks have these notes in place of `origins`, and kbld passes over them.


class _Config(ImageRules, frozen=True):
    overrides: tuple[_KbldOverride, ...] = ()
    keys: tuple[str, ...] = ()


class _Locked(Record, frozen=True):
    image: str
    annotations: dict[str, str] | None = None


class _ImagesLock(Record, frozen=True):
    images: tuple[_Locked, ...] = ()


def read_image_config(body: Body, locate: Locate) -> RuleSource:
    """From a document for which `is_image_config` holds."""
    is_lock = body.get("kind") == IMAGES_LOCK
    if not is_lock and body.get("kind") not in KBLD_KINDS:
        raise GitopsError("the kind of a kbld document must be Config", location=locate(["kind"]))
    if body["apiVersion"] != (version := IMGPKG_API_VERSION if is_lock else KBLD_API_VERSION):
        raise GitopsError(f"apiVersion must be {version}", location=locate(["apiVersion"]))
    for key in filter(body.get, _BUILDING):
        raise GitopsError(
            f"{key}: images are not built or pushed here",
            location=locate([key]),
            subject=f"kbld {body['kind']}",
            hint="build them in CI, and commit the lock file that `kbld --lock-output` writes",
        )
    fields = {key: value for key, value in body.items() if key not in (*_ABOUT_THE_DOCUMENT, *_BUILDING)}
    if is_lock:
        return _read_lock(decode(fields, _ImagesLock, locate), locate)
    config = decode(fields, _Config, locate)
    by_key = (SearchRule(KeyMatcher(name=key)) for key in config.keys if key)
    return RuleSource(
        ImageRules((*config.search_rules, *by_key), config.overrides, config.exclusions), locate
    )


def _read_lock(lock: _ImagesLock, locate: Locate) -> RuleSource:
    def locate_entry(path: Sequence[str | int]) -> Location:
        return locate(["images", *path[1:2]])

    def override(entry: _Locked) -> dict[str, Any]:
        notes = entry.annotations or {}
        origins = read_settings(notes.get(LOCK_ORIGINS, ""), f"{locate([])}: {LOCK_ORIGINS}")
        image = notes.get(LOCK_ID) or entry.image
        return {"image": image, "newImage": entry.image, "preresolved": True, "origins": origins}

    overrides = {"overrides": list(map(override, lock.images))}
    return RuleSource(decode(overrides, ImageRules, locate_entry), locate_entry)


class Rulebook:
    """Earlier sources win. `settings` gives what only the settings can say."""

    def __init__(self, sources: Iterable[RuleSource], settings: Images) -> None:
        self.settings = settings
        self.search_rules: list[Placed[SearchRule]] = []
        self.exclusions: list[Exclusion] = []
        # A lock has an override for each image, so they are looked up and not tried in turn.
        self._overrides: dict[tuple[str, str], list[tuple[int, Placed[Override]]]] = defaultdict(list)
        rank = 0
        for source in sources:
            self.search_rules += _placed(source.rules.search_rules, source, "searchRules")
            self.exclusions += source.rules.exclusions
            for placed in _placed(source.rules.overrides, source, "overrides"):
                self._overrides[placed.rule.image, placed.rule.image_repo].append((rank := rank + 1, placed))

    def override_of(self, image: str, body: Body) -> Placed[Override] | None:
        if not self._overrides:
            return None
        named = (*self._overrides.get((image, ""), ()), *self._overrides.get(("", Name.of(image).repo), ()))
        return next((one for _, one in sorted(named) if matches(one.rule.resource_matchers, body)), None)

    def excludes(self, image: str, body: Body) -> bool:
        return any(
            rule.image in ("", image)
            and rule.image_repo in ("", Name.of(image).repo)
            and fnmatchcase(image, rule.glob or "*")
            and matches(rule.resource_matchers, body)
            for rule in self.exclusions
        )


def _placed(rules: Iterable[T], source: RuleSource, field: str) -> Iterator[Placed[T]]:
    return (Placed(rule, source, (field, index)) for index, rule in enumerate(rules))
