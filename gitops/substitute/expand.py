"""Substitution over whole objects, one scalar at a time, so that no value can change their structure."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import FieldPath, Manifest, mapping_at, path_text
from gitops.manifest.redaction import REDACTED, Redactor, words_around
from gitops.manifest.yaml import is_written_plain, texts_in
from gitops.substitute.operators import OPERATORS, check_length
from gitops.substitute.retyping import retype
from gitops.substitute.template import DEFAULTS, LENGTH, Reference, Template, parse

OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"))
_UNSET_SHOWN = 20
_NO_SECRETS = Redactor(())

Locate = Callable[[Manifest, FieldPath], Location]


class Variables(NamedTuple):
    """`values` by name.

    The values of `stand_ins` are not the real ones, so no operator applies to them. `secret` names those that
    must not be shown. With `partial`, a source is out of reach, and what it might set stays as written.
    Without `strict`, an unset variable is empty.
    """

    values: Mapping[str, str]
    stand_ins: frozenset[str] = frozenset()
    secret: frozenset[str] = frozenset()
    partial: bool = False
    strict: bool = True


class Expansion:
    """What a substitution did, beyond changing the objects."""

    def __init__(self) -> None:
        self.approximate: set[Manifest] = set()  # hold a stand-in, or depend on a source out of reach
        self.unresolved: set[str] = set()  # the names that such a source might set
        self.secret_values: set[str] = set()  # text derived from secret variables


def expand(
    manifests: Iterable[Manifest], variables: Variables, locate: Locate, secrets: Redactor = _NO_SECRETS
) -> Expansion:
    """Substitute in place. One error names every unset variable. `secrets` are in the objects already."""
    for name in variables.values:
        if not _NAME.fullmatch(name):
            raise GitopsError(f"{name!r} is no valid variable name", hint="use letters, digits and `_`")
    expander = _Expander(variables, locate, secrets)
    try:
        for manifest in manifests:
            if not _opts_out(manifest):
                expander.expand(manifest)
        expander.refuse_unset()
    except GitopsError as error:
        raise Redactor(expander.result.secret_values).clean_error(error) from None
    return expander.result


def _opts_out(manifest: Manifest) -> bool:
    marks = (mapping_at(manifest.body, "metadata", where) for where in ("labels", "annotations"))
    return any(mark.get(OPT_OUT) == "disabled" for mark in marks)


def _is_prose(manifest: Manifest, path: FieldPath) -> bool:
    """A description in a CRD's schema, where `${var}` is an example. Flux's own CRDs hold one."""
    return (
        manifest.body.get("kind") == "CustomResourceDefinition"
        and path[-1] == "description"
        and "openAPIV3Schema" in path
        and "default" not in path
    )


class _Expander:
    def __init__(self, variables: Variables, locate: Locate, secrets: Redactor) -> None:
        self.result = Expansion()
        self._secrets = secrets
        self._variables = variables
        self._locate = locate
        self._unset: dict[tuple[str, Manifest], FieldPath] = {}
        self._produced = 0
        # Of the text at hand: the secret values that went into it, and the secret parts that it had before.
        self._inserted: list[str] = []
        self._held: set[str] = set()

    def expand(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._produced = 0
        self._visit(manifest.body, ())

    def refuse_unset(self) -> None:
        if not self._unset:
            return
        names = ", ".join(sorted({name for name, _ in self._unset}))
        error = GitopsError(
            f"unset variables: {names}",
            hint="set them, give a default as `${NAME:=value}`, or write `$${NAME}` to keep the text; "
            "--no-strict-substitute, or the setting `sync.strictSubstitute: false`, makes them empty",
        )
        for (name, manifest), path in list(self._unset.items())[:_UNSET_SHOWN]:
            error.via(f"{self._locate(manifest, path)}: {manifest.id}: {path_text(path)} uses {name}")
        if len(self._unset) > _UNSET_SHOWN:
            error.via(f"and {len(self._unset) - _UNSET_SHOWN} more uses")
        raise error

    def _visit(self, node: Any, path: FieldPath) -> None:
        keyed = False
        for key, item in node.items() if type(node) is dict else enumerate(node):
            if type(item) is str:
                if "$" in item:
                    node[key] = self._value(item, (*path, key))
            elif type(item) is dict or type(item) is list:
                self._visit(item, (*path, key))
            keyed = keyed or (type(key) is str and "$" in key)
        if keyed:
            self._rename_keys(node, path)

    def _rename_keys(self, node: dict[str, Any], path: FieldPath) -> None:
        entries = list(node.items())
        node.clear()
        for key, item in entries:
            name = self._text(key, (*path, key))
            if name in node and self._holds_stand_in(name):
                name = key  # The real names may differ.
            if name in node:
                raise self._located(GitopsError("substitution makes two keys the same"), path)
            node[name] = item

    def _holds_stand_in(self, text: str) -> bool:
        return any(self._variables.values[name] in text for name in self._variables.stand_ins)

    def _value(self, written: str, path: FieldPath) -> Any:
        text = self._text(written, path)
        if text == written:
            return text
        value = retype(text, self._manifest.body, path) if is_written_plain(written) else text
        # The build has checked these, and all that follows relies on them.
        if path in _IDENTITY and not (value and isinstance(value, str)):
            raise self._located(GitopsError("after substitution, this is empty or is not text"), path)
        if (self._inserted or self._held) and value != text:
            self.result.secret_values.update(texts_in(value))
        return value

    def _text(self, written: str, path: FieldPath) -> str:
        self._inserted, self._held = [], self._secrets.found_in(written)
        rewrites_secret = any("$" in part for part in self._held)
        try:
            text = self._fill(parse(written), path)
        except GitopsError as error:
            withheld = GitopsError("a secret value holds a malformed `${`", hint=error.hint)
            raise self._located(withheld if rewrites_secret else error, path) from None
        self.result.secret_values.update(self._inserted, words_around(self._inserted, text, besides=written))
        if rewrites_secret:
            self.result.secret_values.add(text)
        return text

    def _shown(self, name: str) -> str:
        """What looks like a variable may be part of a password."""
        return REDACTED if any(f"${{{name}" in part for part in self._held) else name

    def _located(self, error: GitopsError, path: FieldPath) -> GitopsError:
        return error.at(self._locate(self._manifest, path), f"{self._manifest.id}: {path_text(path)}")

    def _fill(self, template: Template, path: FieldPath) -> str:
        return "".join([part if isinstance(part, str) else self._resolve(part, path) for part in template])

    def _resolve(self, reference: Reference, path: FieldPath) -> str:
        name, variables = reference.name, self._variables
        arguments = [self._fill(argument, path) for argument in reference.arguments]
        if name in variables.stand_ins:
            self.result.approximate.add(self._manifest)
            return variables.values[name]
        if name not in variables.values:
            if variables.partial:
                self.result.approximate.add(self._manifest)
                self.result.unresolved.add(self._shown(name))
            if reference.operator not in DEFAULTS:
                if variables.partial:
                    return reference.text
                if variables.strict and reference.operator != LENGTH and not _is_prose(self._manifest, path):
                    self._unset.setdefault((self._shown(name), self._manifest), path)
                    return reference.text
        value = OPERATORS[reference.operator](variables.values.get(name, ""), *arguments)
        self._produced += len(value)
        check_length(self._produced)
        if name in variables.secret:
            self._inserted.append(value)
        return value
