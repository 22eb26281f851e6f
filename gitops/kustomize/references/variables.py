"""`vars`: `$(NAME)` in certain fields stands for the final value of a field of another object."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from gitops.kustomize.growth import Growth
from gitops.kustomize.options import Copy, VetCopy
from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.resources.resource_set import ResourceSet, by_name
from gitops.kustomize.running.step import Progress
from gitops.kustomize.scalars.notes import UNTYPED
from gitops.kustomize.scalars.values import is_null, is_scalar, text_of
from gitops.kustomize.settings.place import Place
from gitops.kustomize.tables.field_specs import FieldTable, read_type, type_of
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml import settle, source_text

_REFERENCE = r"\$(?:\$|\(([^)]*)\))"


class _Variable(NamedTuple):
    """`holder` is None when nothing matched, which is an error only once the build ends."""

    holder: Resource | None
    wanted_name: str
    field_path: str
    place: Place

    @property
    def steps(self) -> tuple[str, ...]:
        from gitops.kustomize.edits.field_path import split_path

        # Only vars may write an index as `ports[0]`.
        return split_path(re.sub(r"\.?\[(\d+)\](?=\.|$)", r".\1", self.field_path))


class Variables:
    def __init__(self) -> None:
        self._declared: dict[str, _Variable] = {}

    def declare(self, entries: Iterable[Body], place: Place, resources: ResourceSet) -> None:
        for index, entry in enumerate(entries):
            found = _holders(reference := entry.get("objref", {}), resources)
            if len(found) > 1:
                raise place.at(index).error(f"the objref of this var fits both {found[0]} and {found[1]}")
            field_path = entry.get("fieldref", {}).get("fieldPath") or "metadata.name"
            variable = _Variable(
                next(iter(found), None), reference.get("name", ""), field_path, place.at(index)
            )
            self._add(entry.get("name", ""), variable)

    def absorb(self, other: "Variables") -> None:
        for name, variable in other._declared.items():
            self._add(name, variable)

    def expand(
        self, resources: ResourceSet, fields: FieldTable, growth: Growth, vet_copy: VetCopy | None
    ) -> Progress:
        if not self._declared:
            return
        values = {name: _value(variable, resources) for name, variable in self._declared.items()}
        values = {name: value for name, value in values.items() if is_scalar(value)}

        def value_for(target: Resource, holder: Any, key: Any, reference: re.Match[str]) -> Any:
            if reference[1] not in values:
                return "$" if reference[1] is None else reference[0]
            variable, value = self._declared[reference[1]], values[reference[1]]
            try:
                growth.copy(value)
                if vet_copy and variable.holder:
                    vet_copy(
                        Copy(
                            value,
                            variable.holder,
                            variable.steps,
                            target,
                            _first_step(target.body, holder, key),
                        )
                    )
            except GitopsError as error:
                raise error.at(variable.place.location()) from None
            return value

        for resource in resources:
            for holder, key in fields.sites(resource):
                field, look_up = holder[key], partial(value_for, resource, holder, key)
                if type(field) is dict:
                    resource.scalars.quote_ambiguous(field, every=True)
                    for name, item in field.items():
                        resource.scalars.set(field, name, _expanded(item, look_up))
                elif type(field) is not list:
                    is_untyped = resource.scalars.typed_as(holder, key) is UNTYPED
                    holder[key] = _expanded(text_of(field) if is_untyped else field, look_up)
                elif all(type(item) is str for item in field):
                    holder[key] = [_expanded(item, look_up) for item in field]
                else:
                    raise resource.error(f"with vars in use, each item of {key} must be a string")
        resources.all_changed()
        first = next(iter(self._declared.values())).place
        yield first._replace(path=first.path[:-1]), resources

    def _add(self, name: str, variable: _Variable) -> None:
        if name in self._declared:
            raise variable.place.error(
                f"the var {name!r} is already declared at {self._declared[name].place.location()}"
            )
        self._declared[name] = variable


def _holders(reference: Body, resources: ResourceSet) -> list[Resource]:
    name, namespace, wanted = reference.get("name", ""), reference.get("namespace", ""), read_type(reference)
    if api_version := reference.get("apiVersion"):
        given = type_of(api_version, wanted.kind)
        wanted = given._replace(group=given.group or wanted.group)
    return [
        resource
        for resource in resources.in_order(resources.index(by_name).get(name, ()))
        if any(
            had.name == name
            and namespace in ("", had.scope)
            and type_of(resource.api_version, had.kind) == wanted
            for had in resource.names
        )
    ]


def _value(variable: _Variable, resources: ResourceSet) -> Any:
    from gitops.kustomize.edits.field_path import read_field

    if variable.holder is None or not resources.in_order([variable.holder]):
        name = variable.wanted_name
        raise variable.place.error(
            f"no object matches the objref of this var, which names {name!r}",
            hint=resources.nearest_name(name),
        )
    *way, last = variable.steps
    try:
        value = read_field(variable.holder.body, (*way, last))
        if value is None and type(parent := read_field(variable.holder.body, way)) is dict and last in parent:
            return "null"
    except GitopsError as error:
        raise error.at(variable.place.location()) from None
    if value is None:
        raise variable.place.error(f"{variable.holder} has no field {variable.field_path}")
    if not is_scalar(value):
        return value
    if re.fullmatch(r"[-+]?0[0-9]{1,18}", text_of(value)) and type(value) is not str:
        return int(text_of(value))  # Here alone, a leading zero does not make it octal.
    return text_of(value) if is_null(value) or type(settle(value)) is str else settle(value)


def _first_step(body: Body, holder: Any, key: Any) -> list[str]:
    """Empty, if `holder` lies deeper than in a field of `body`."""
    return [key] if holder is body else [name for name, field in body.items() if field is holder]


def _expanded(text: Any, look_up: Callable[[re.Match[str]], Any]) -> Any:
    """A reference that is the whole text keeps the type of its value. `$$` is one `$`."""
    if type(text) is not str or "$" not in text:
        return text
    if whole := re.fullmatch(_REFERENCE, text):
        return look_up(whole)
    # No reference starts after the last parenthesis, and searching there would take quadratic time.
    head, parenthesis, tail = text.rpartition(")")
    expanded = re.sub(_REFERENCE, lambda found: source_text(look_up(found)), head + parenthesis)
    return expanded + tail.replace("$$", "$")
