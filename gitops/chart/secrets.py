"""Taking secret values out of an object. Whoever installs the chart must supply them."""

import re
from typing import Any

import msgspec

from gitops.chart.template import Action, call
from gitops.chart.values import Values, camel
from gitops.kustomize import Copy
from gitops.kustomize.edits.field_path import read_field
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.sops.ciphertext import CIPHERTEXT_MARK, is_encrypted_object

# Annotations in which kubectl, kapp, Rancher and operators keep a copy of the whole object.
_COPY = re.compile(r"/last-applied(-configuration)?$|^kapp\.k14s\.io/original|\.cattle\.io/applied$")
_DATA_FIELDS = ("stringData", "data")
_NOT_TEXT = re.compile(r",type:(int|float|bool)\]$")


def remove_secrets(body: Body, values: Values) -> list[str]:
    """Returns the names of the values that are now required."""
    if is_encrypted_object(body):
        del body["sops"]
    _drop_copies(body)
    remover = _Remover(values)
    encoded = msgspec.json.encode(body)
    if b'"kind":"Secret"' in encoded or CIPHERTEXT_MARK.encode() in encoded:
        remover.search(body, "", is_top=True)
    return remover.required


def refuse_secret_copy(copy: Copy) -> None:
    """A value may leave a Secret only for a place from which `remove_secrets` takes it again."""
    path = [step for step in map(str.strip, copy.source_path) if step]
    holders = (
        read_field(copy.source.body, path[:depth]) for depth, step in enumerate(path) if step in _DATA_FIELDS
    )
    if not any(type(holder) is dict and holder.get("kind") == "Secret" for holder in holders):
        return
    if copy.target.id.kind == "Secret" and any(step in _DATA_FIELDS for step in copy.target_path[:1]):
        return
    if type(copy.value) is str and CIPHERTEXT_MARK in copy.value:
        return
    raise GitopsError(
        f"this copies {'.'.join(path)} of {copy.source.id} into {copy.target.id}, "
        "and no value of a Secret may enter a chart",
        hint="refer to the Secret, as with secretKeyRef; or keep the value in a ConfigMap if it is no secret",
    )


def _drop_copies(body: Body) -> None:
    annotations = mapping_at(body, "metadata", "annotations")
    for key in list(filter(_COPY.search, annotations)):
        del annotations[key]
        if not annotations:
            del body["metadata"]["annotations"]


class _Remover:
    def __init__(self, values: Values) -> None:
        self.required: list[str] = []
        self._values = values
        self._others: Values | None = None

    def search(self, node: Any, name: str, *, is_top: bool = False) -> Any:
        """Finds ciphertext and Secrets at any depth: other objects carry them too."""
        if type(node) is dict:
            if node.get("kind") == "Secret" and (is_top or node.get("apiVersion") == "v1"):
                self._empty(node, self._values if is_top else self._group())
            for key, item in node.items():
                node[key] = self.search(item, str(node.get("name", key)) if key == "value" else key)
        elif type(node) is list:
            node[:] = [self.search(item, name) for item in node]
        elif type(node) is str and CIPHERTEXT_MARK in node:
            text = self._require(self._group(), "value" if CIPHERTEXT_MARK in name else name)
            return Action(text if _NOT_TEXT.search(node) else call("json", f"({text})"))
        return node

    def _empty(self, secret: Body, values: Values) -> None:
        _drop_copies(secret)
        for field in _DATA_FIELDS:
            entries = secret.get(field) or {}
            if type(entries) is not dict:
                raise GitopsError(f"{field} must be a map")
            for key, value in entries.items():
                if value is None:
                    continue
                if value == "":
                    text = call("text", values.add(values.free(camel(key)), "", "scalar"))
                else:
                    text = self._require(values, key)
                entries[key] = Action(
                    f"{text} | b64enc | quote" if field == "data" else call("json", f"({text})")
                )

    def _group(self) -> Values:
        self._others = self._others or self._values.group("secrets")
        return self._others

    def _require(self, values: Values, key: str) -> str:
        name = values.free(camel(key))
        self.required.append(".".join((*values.path, name)))
        return call("secret", values.add(name, "", "scalar"), values.label(name))
