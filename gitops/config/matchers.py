"""Which objects a rule is for: kapp's resource matchers, label selectors and name globs."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any

from gitops.config.common import about
from gitops.config.field_steps import Steps, require_one
from gitops.config.unit_filter import LabelSelector, selector_of
from gitops.manifest.objects import Body, identify, mapping_at, without_hash
from gitops.manifest.selectors import Selector
from gitops.manifest.typed import Record

_UNDOTTED_GROUPS = ("", "apps", "autoscaling", "batch", "extensions", "policy")
_K8S_IO_GROUPS = (
    *("admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization"),
    *("certificates", "coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver"),
    *("metrics", "migration", "networking", "node", "rbac.authorization", "resource", "scheduling"),
    *("storage", "storagemigration"),
)
BUILT_IN_GROUPS = frozenset({*_UNDOTTED_GROUPS, *(f"{group}.k8s.io" for group in _K8S_IO_GROUPS)})


class AllMatcher(Record, frozen=True):
    def matches(self, body: Body) -> bool:
        return True


class AnyMatcher(Record, frozen=True):
    matchers: Annotated[tuple["ResourceMatcher", ...], about("One of them must match.")] = ()

    def matches(self, body: Body) -> bool:
        return any(matcher.matches(body) for matcher in self.matchers)


class AndMatcher(Record, frozen=True):
    matchers: Annotated[tuple["ResourceMatcher", ...], about("All of them must match.")] = ()

    def matches(self, body: Body) -> bool:
        return all(matcher.matches(body) for matcher in self.matchers)


class NotMatcher(Record, frozen=True):
    matcher: Annotated["ResourceMatcher", about("It must not match.")]

    def matches(self, body: Body) -> bool:
        return not self.matcher.matches(body)


class ApiGroupKindMatcher(Record, frozen=True):
    kind: Annotated[str, about("The object's kind.")]
    api_group: Annotated[str, about("Its API group. The core group is empty.")] = ""

    def matches(self, body: Body) -> bool:
        return body.get("kind") == self.kind and identify(body).group == self.api_group


class ApiVersionKindMatcher(Record, frozen=True):
    kind: Annotated[str, about("The object's kind.")]
    api_version: Annotated[str, about("Its `apiVersion`.")]

    def matches(self, body: Body) -> bool:
        return body.get("kind") == self.kind and body.get("apiVersion") == self.api_version


class KindNamespaceNameMatcher(Record, frozen=True):
    kind: Annotated[str, about("The object's kind.")]
    name: Annotated[str, about("Its name. A generated name needs no hash.")]
    namespace: Annotated[str, about("Its namespace. Empty for an object that names none.")] = ""

    def matches(self, body: Body) -> bool:
        if body.get("kind") != self.kind:
            return False
        _, _, namespace, name = identify(body)
        return namespace == self.namespace and self.name in (name, without_hash(name))


class HasAnnotationMatcher(Record, frozen=True):
    keys: Annotated[tuple[str, ...], about("Annotations that must all be there.")] = ()

    def matches(self, body: Body) -> bool:
        return all(map(mapping_at(body, "metadata", "annotations").__contains__, self.keys))


class HasNamespaceMatcher(Record, frozen=True):
    names: Annotated[tuple[str, ...], about("One of these namespaces. Default: any.")] = ()

    def matches(self, body: Body) -> bool:
        namespace = mapping_at(body, "metadata").get("namespace")
        return bool(namespace) and (not self.names or namespace in self.names)


class CustomResourceMatcher(Record, frozen=True):
    def matches(self, body: Body) -> bool:
        return identify(body).group not in BUILT_IN_GROUPS


class EmptyFieldMatcher(Record, frozen=True):
    path: Annotated[Steps, about("A field that is absent, null, `[]` or `{}`.")]

    def matches(self, body: Body) -> bool:
        return _is_empty(body, self.path)


class LabelSelectorMatcher(LabelSelector, frozen=True, dict=True):
    selector: Annotated[str, about("The text form, such as `team=a,tier in (web)`.")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._parsed.requirements:
            raise ValueError("needs selector, matchLabels or matchExpressions")

    @cached_property
    def _parsed(self) -> Selector:
        return selector_of(",".join(filter(None, (self.selector, str(self)))))

    def matches(self, body: Body) -> bool:
        labels = mapping_at(body, "metadata", "labels")
        return self._parsed.matches({name: str(value) for name, value in labels.items()})


class NameMatcher(Record, frozen=True):
    name: Annotated[str, about("A glob for the object's name, such as `plugin-*`.")] = "*"
    namespace: Annotated[str, about("A glob for its namespace.")] = "*"
    kind: Annotated[str, about("A glob for its kind.")] = "*"

    def matches(self, body: Body) -> bool:
        _, kind, namespace, name = identify(body)
        return (
            fnmatchcase(kind, self.kind)
            and fnmatchcase(namespace, self.namespace)
            and (fnmatchcase(name, self.name) or fnmatchcase(without_hash(name), self.name))
        )


class ResourceMatcher(Record, frozen=True, dict=True, omit_defaults=True):
    """Exactly one of these."""

    all_matcher: Annotated[AllMatcher | None, about("Every object.")] = None
    any_matcher: Annotated[AnyMatcher | None, about("One of several matchers.")] = None
    and_matcher: Annotated[AndMatcher | None, about("All of several matchers.")] = None
    not_matcher: Annotated[NotMatcher | None, about("The opposite of a matcher.")] = None
    api_group_kind_matcher: Annotated[ApiGroupKindMatcher | None, about("A kind, in any version.")] = None
    api_version_kind_matcher: Annotated[ApiVersionKindMatcher | None, about("A kind in one version.")] = None
    kind_namespace_name_matcher: Annotated[KindNamespaceNameMatcher | None, about("One object.")] = None
    has_annotation_matcher: Annotated[HasAnnotationMatcher | None, about("Objects with annotations.")] = None
    has_namespace_matcher: Annotated[HasNamespaceMatcher | None, about("Objects in a namespace.")] = None
    custom_resource_matcher: Annotated[
        CustomResourceMatcher | None, about("Objects outside Kubernetes' own API groups.")
    ] = None
    empty_field_matcher: Annotated[EmptyFieldMatcher | None, about("Objects that lack a field.")] = None
    label_selector_matcher: Annotated[LabelSelectorMatcher | None, about("Objects by their labels.")] = None
    name_matcher: Annotated[NameMatcher | None, about("Objects by globs.")] = None

    def __post_init__(self) -> None:
        require_one(self)

    @cached_property
    def _chosen(self) -> Any:
        return next(one for name in self.__struct_fields__ if (one := getattr(self, name)) is not None)

    def matches(self, body: Body) -> bool:
        return bool(self._chosen.matches(body))


ResourceMatchers = Annotated[
    tuple[ResourceMatcher, ...], about("The objects that this is for: any that one matches. Default: all.")
]


def matches(matchers: Sequence[ResourceMatcher], body: Body) -> bool:
    """Whether one of `matchers` takes the object. With none, every object is taken."""
    return not matchers or any(matcher.matches(body) for matcher in matchers)


def _is_empty(value: Any, steps: Steps) -> bool:
    if value is None or not steps:
        return value in (None, [], {})
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        return isinstance(value, dict) and _is_empty(value.get(step), rest)
    if not isinstance(value, dict if step.all_keys else list):
        return False
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return all(_is_empty(item, rest) for part, item in items if step.admits(part))
