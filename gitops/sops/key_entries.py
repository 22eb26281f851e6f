"""A document says which key services sops should call. This leaves only those that its unit has keys for."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import read_documents
from gitops.sops.access import Access
from gitops.sops.process import Format

_Metadata = dict[str, Any]
_Choose = Callable[[Any], _Metadata]

# Each kind of key, and the field that names one.
_KINDS = {"age": "recipient", "pgp": "fp", "kms": "arn", "gcp_kms": "resource_id", "azure_kv": "vault_url"}
_KINDS |= {"hc_vault": "key_name", "hckms": "key_id"}
_LOCAL_KINDS = {"age", "pgp"}
_SETTING = re.compile(
    r"lastmodified|mac|version|shamir_threshold|mac_only_encrypted|(un)?encrypted_(comment_)?(regex|suffix)"
)
# Keeps the place of a key group, of which sops may not need every one.
_UNUSABLE_GROUP = {"age": [{"recipient": "none", "enc": "none"}]}
_KEY_NAME = re.compile(r"[\w:/@.+-]{1,200}")

_YAML_METADATA = re.compile(r"^sops:.*(?:\n(?: .*|(?=\n)))*", re.MULTILINE)
_INI_METADATA = re.compile(r"^[^\S\n]*\[sops].*((?:\n(?!\[).*)*)", re.MULTILINE)
_INI_LONG_VALUE = re.compile(r'"""([^"]*)"""')
_DOTENV_METADATA = re.compile(r"^sops_(.*)\n?", re.MULTILINE)
_MAX_FLAT_DEPTH = 8


class Restricted(NamedTuple):
    content: bytes
    key_names: list[str]  # all that it is encrypted for
    calls_out: bool  # sops may ask a key service, whose answer can change.


def restrict(content: bytes, stored: Format, access: Access) -> Restricted:
    """The document with its metadata written anew."""
    names: list[str] = []
    kinds: set[str] = set()

    def choose(metadata: Any) -> _Metadata:
        groups = metadata.get("key_groups") or [metadata]
        names.extend(_key_names(groups))
        usable = [_usable(group, access) for group in groups]
        kinds.update(*usable)
        if not kinds:
            raise no_key_fits(names)
        settings = {name: value for name, value in metadata.items() if _SETTING.fullmatch(name)}
        if len(usable) == 1:
            return settings | usable[0]
        return settings | {"key_groups": [group or _UNUSABLE_GROUP for group in usable]}

    try:
        content = _REWRITERS[stored](content.decode(), choose).encode()
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError, msgspec.DecodeError):
        raise GitopsError("cannot decrypt: the file or its sops metadata is damaged") from None
    return Restricted(content, names, calls_out=not kinds <= _LOCAL_KINDS)


def no_key_fits(names: list[str]) -> GitopsError:
    return GitopsError(
        "cannot decrypt: none of the available keys fits",
        hint=f"it is encrypted for {', '.join(dict.fromkeys(names))}" if names else None,
    )


def _key_names(groups: list[_Metadata]) -> Iterator[str]:
    for group in groups:
        for kind, field in _KINDS.items():
            for entry in group.get(kind) or ():
                yield name if _KEY_NAME.fullmatch(name := str(entry.get(field, kind))) else kind


def _usable(group: _Metadata, access: Access) -> _Metadata:
    # sops reads field names in any case, so another spelling could stand in for the one that was checked.
    entries = {
        kind: [
            {name: value for name, value in entry.items() if re.fullmatch("[a-z_]+", name)}
            for entry in group.get(kind) or ()
            if kind != "hc_vault" or _may_have_token(entry["vault_address"], access)
        ]
        for kind in sorted(access.kinds)
    }
    if not all(isinstance(entry.get("enc"), str) for found in entries.values() for entry in found):
        raise ValueError("an entry without the encrypted data key")
    return {kind: found for kind, found in entries.items() if found}


def _may_have_token(address: str, access: Access) -> bool:
    return access.vault_address is None or address.rstrip("/") == access.vault_address.rstrip("/")


def _json(text: str, choose: _Choose) -> str:
    fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    metadata = choose(msgspec.json.decode(fields.pop("sops")))
    if any(name.casefold() == "sops" for name in fields):
        raise ValueError("more metadata")
    return msgspec.json.encode({**fields, "sops": metadata}).decode()


def _yaml(text: str, choose: _Choose) -> str:
    """Edits the text, since comments are encrypted too, and then reads the result to be sure of it."""
    metadata = choose(_yaml_values(_YAML_METADATA.findall(text)[0])[0]["sops"])
    text = _YAML_METADATA.sub(lambda _: f"sops: {json.dumps(metadata)}", text)
    if any(document.get("sops", metadata) != metadata for document in _yaml_values(text)):
        raise ValueError("more metadata")
    return text


def _yaml_values(text: str) -> list[Any]:
    try:
        return [document.value for document in read_documents(text, "")]
    except GitopsError:
        raise ValueError("not YAML") from None


def _dotenv(text: str, choose: _Choose) -> str:
    metadata = choose(_nested(_DOTENV_METADATA.findall(text)))
    return _DOTENV_METADATA.sub("", text) + "".join(f"\nsops_{line}" for line in _flat(metadata, ""))


def _ini(text: str, choose: _Choose) -> str:
    section = _INI_LONG_VALUE.sub(lambda value: value[1].replace("\n", "\\n"), _INI_METADATA.findall(text)[0])
    metadata = choose(_nested(section.split("\n")))
    body = _INI_METADATA.sub("", text)
    if "[sops]" in body:
        raise ValueError("more metadata")
    return "\n".join([body, "[sops]", *map(_ini_line, _flat(metadata, "")), ""])


def _ini_line(line: str) -> str:
    """Not every version of sops reads escaped line breaks in this format, and all read quoted ones."""
    name, _, value = line.partition("=")
    value = value.replace("\\n", "\n")
    if re.search(r'["`]', line):
        raise ValueError("a quote could end the value early")
    return f'{name}="""{value}"""'


def _nested(lines: list[str]) -> Any:
    """The metadata that lines such as `age__list_0__map_enc=...` spell out."""
    root: dict[Any, Any] = {}
    for name, _, value in (line.partition("=") for line in lines if "=" in line):
        steps = re.split("__(map|list)_", f"__map_{name.strip()}", maxsplit=_MAX_FLAT_DEPTH)[1:]
        *above, last = (int(k) if by == "list" else k for by, k in zip(steps[::2], steps[1::2], strict=True))
        node = root
        for step in above:
            node = node.setdefault(step, {})
        node[last] = value.strip()
    return _with_lists(root)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if 0 in node:
        return [_with_lists(node[position]) for position in sorted(node)]
    return {name: _with_lists(item) for name, item in node.items()}


def _flat(node: Any, name: str) -> Iterator[str]:
    if isinstance(node, dict):
        for key, item in node.items():
            yield from _flat(item, f"{name}__map_{key}" if name else key)
    elif isinstance(node, list):
        for position, item in enumerate(node):
            yield from _flat(item, f"{name}__list_{position}")
    else:
        yield f"{name}={node}"


_REWRITERS = {"binary": _json, "json": _json, "yaml": _yaml, "dotenv": _dotenv, "ini": _ini}
