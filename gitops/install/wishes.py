"""The settings to install: those in the cluster, then what changed in the file, then the options."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import API_VERSION, KIND, ReconcilerConfig
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.yaml import read_documents, write_documents
from gitops.source.git.url import GitUrl
from gitops.sync.assignment import load_runnable

_EVERY_INTERFACE = ("", "0.0.0.0", "::")
# A tag left over from one would win over the branch of another.
_REF = ("source", "ref")


class Wishes(NamedTuple):
    """`options` gives a value for each dotted key."""

    file: ConfigText | None
    options: dict[str, Any]


class Settled(NamedTuple):
    """`changed` names the keys that differ from those in the cluster."""

    config: ReconcilerConfig
    document: str
    changed: list[str]


def settle(wishes: Wishes, *, live: ConfigText | None = None, last_file: Body | None = None) -> Settled:
    """`last_file` is what `fields_of` gave for the file of an earlier install."""
    before = fields_of(live)
    fields = fields_of(live or wishes.file)
    if live and wishes.file:
        fields = _merged(fields, last_file or {}, fields_of(wishes.file), ())
    for key, value in wishes.options.items():
        *groups, name = key.split(".")
        group = fields
        for part in groups:
            group[part] = dict(mapping_at(group, part))
            group = group[part]
        group[name] = value
    if "url" not in mapping_at(fields, "source"):
        raise GitopsError("there is no repository to follow", hint="give --url, or source.url in --config")

    # Text that already says it all is kept, with its comments.
    text = next((one for one in (live, wishes.file) if one and fields_of(one) == fields), None)
    written = text or ConfigText(
        write_documents([{"apiVersion": API_VERSION, "kind": KIND} | fields]).encode(), ""
    )
    try:
        config = load_runnable(written)
        _check_fit_for_a_pod(config, written)
    except GitopsError as error:
        error.location = error.location if text else None
        raise
    document = written.data.decode(json.detect_encoding(written.data)).replace("\r\n", "\n")
    return Settled(config, document, list(_differences(before, fields, "")) if live else [])


def fields_of(text: ConfigText | None) -> Body:
    if text is None:
        return {}
    documents = read_documents(text.data, text.file)
    return mapping_at(documents[0].value) if documents else {}


def check_file(text: ConfigText) -> None:
    """Alone, so that errors give its lines, and because it is recorded even where an option overrides it."""
    if source := load_config(text).source:
        with text.checking("source", "url"):
            refuse_credentials(source.url)


def refuse_credentials(url: str) -> None:
    if GitUrl.parse(url).username is not None:
        raise GitopsError(
            "the URL holds credentials, which a ConfigMap would show to all who can read it",
            hint="take them out, and pass --secret-ref git-auth. In the instance's namespace, run:\n"
            "  kubectl create secret generic git-auth --from-literal=username=NAME --from-file=password=FILE",
        )


def _check_fit_for_a_pod(config: ReconcilerConfig, text: ConfigText) -> None:
    assert config.source
    with text.checking("source", "url"):
        refuse_credentials(config.source.url)
    with text.checking("http"):
        if config.http.address not in _EVERY_INTERFACE or config.http.port < 1024:
            raise GitopsError(
                "the kubelet could not probe the pod",
                hint="leave the address out, and use a port from 1024 up",
            )
    webhook = config.components.webhook
    with text.checking("components", "webhook", "replicas"):
        if webhook.enable and not webhook.replicas and webhook.failure_policy == "Fail":
            raise GitopsError("with none, no pod could start in the cluster", hint="set enable to false")


def _merged(live: Any, last: Any, wanted: Any, path: tuple[str, ...]) -> Any:
    """`live` with what changed from `last` to `wanted`. None is an absent key."""
    if last == wanted:
        return live
    if path == _REF or not isinstance(last if wanted is None else wanted, dict):
        return wanted
    here, old, new = map(mapping_at, (live, last, wanted))
    merged = {
        name: _merged(here.get(name), old.get(name), new.get(name), (*path, name)) for name in here | new
    }
    kept = {name: value for name, value in merged.items() if value is not None}
    return None if wanted is None and not kept else kept


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) or isinstance(new, dict):
        old, new = mapping_at(old), mapping_at(new)
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    elif old != new:
        yield path
