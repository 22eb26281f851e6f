"""Puts an instance into a cluster, or brings the one that is there up to date."""

from typing import NamedTuple

import msgspec

from gitops.cluster.client import Client
from gitops.cluster.protocol.wire import Metadata, encode
from gitops.cluster.resources import CONFIG_MAPS, NAMESPACES, SECRETS, Resource
from gitops.config.loader import ConfigText, load_config
from gitops.install.manifests import manifests
from gitops.install.webhook import CERT_MANAGER, webhook_manifests
from gitops.install.wishes import Settled, Wishes, fields_of, settle
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, identify, mapping_at
from gitops.process.settings_watch import KEY
from gitops.sync.instance import Instance
from gitops.sync.pruning.vital import PART_OF

# On the ConfigMap. It tells what an operator changed there since from what changed in the file.
LAST_FILE = "sync.gitops/installed-file.v1"


class Installed(NamedTuple):
    actions: dict[ObjectId, str]
    settings: Settled
    missing_secrets: list[str]


class _Step(NamedTuple):
    resource: Resource
    body: Body
    live: Body | None


def install(client: Client, instance: Instance, wishes: Wishes) -> Installed:
    """Writes nothing, but for a new namespace, unless the server would accept every object."""
    live = client.get(CONFIG_MAPS, instance.namespace, instance.name) or {}
    recorded = mapping_at(live, "metadata", "annotations").get(LAST_FILE, "")
    last_file = fields_of(ConfigText(recorded.encode(), f"the annotation {LAST_FILE}"))
    settings = settle(wishes, live=_live_settings(live, instance), last_file=last_file)
    namespace, *bodies = manifests(instance, settings.config, settings.document)

    metadata = next(body["metadata"] for body in bodies if body["kind"] == CONFIG_MAPS.kind)
    if record := encode(fields_of(wishes.file)).decode() if wishes.file else recorded:
        metadata["annotations"] = {LAST_FILE: record}
    if live:  # An edit made since we read it is a conflict, and is not lost.
        metadata["resourceVersion"] = live["metadata"]["resourceVersion"]

    steps = [_step(client, instance, body) for body in bodies]
    actions = {identify(namespace): "unchanged"}
    # One that exists may hold other pods, which `restricted` would keep from starting.
    if client.get(NAMESPACES, "", instance.namespace) is None:
        actions[identify(namespace)] = _apply(client, _Step(NAMESPACES, namespace, None))
    for step in steps:
        _apply(client, step, dry_run=True)
    actions |= {identify(step.body): _apply(client, step) for step in steps}
    if not settings.config.components.webhook.enable:
        actions |= _remove(client, instance, webhook_manifests(instance, settings.config))

    present = {secret.name for secret in client.list_metadata(SECRETS, instance.namespace)}
    return Installed(actions, settings, sorted({one.name for one in settings.config.secrets} - present))


def _live_settings(config_map: Body, instance: Instance) -> ConfigText | None:
    written = mapping_at(config_map, "data").get(KEY)
    if written is None:
        return None
    text = ConfigText(written.encode(), f"ConfigMap {instance} {KEY}")
    try:
        load_config(text)
    except GitopsError as error:
        raise error.via(
            f"mend it first: kubectl -n {instance.namespace} edit configmap {instance.name}"
        ) from None
    return text


def _step(client: Client, instance: Instance, body: Body) -> _Step:
    target = identify(body)
    resource = client.discovery.find(body["apiVersion"], target.kind)
    if resource is None:
        hint = "the webhook needs cert-manager" if body["apiVersion"] == CERT_MANAGER else None
        raise GitopsError(f"the cluster does not serve {body['apiVersion']} {target.kind}", hint=hint)
    live = client.get(resource, target.namespace, target.name)
    is_ours = mapping_at(live, "metadata", "labels").get(PART_OF) == instance.name
    if live and not is_ours and KEY not in mapping_at(live, "data"):
        raise GitopsError(
            "exists, and is no part of this instance",
            subject=str(target),
            hint="choose another --instance or --namespace",
        )
    return _Step(resource, body, live)


def _remove(client: Client, instance: Instance, bodies: list[Body]) -> dict[ObjectId, str]:
    """Those that an earlier install made, the last first: nothing may call a webhook that is gone."""
    actions = {}
    for body in reversed(bodies):
        target = identify(body)
        resource = client.discovery.find(body["apiVersion"], target.kind)
        metadata = mapping_at(resource and client.get(resource, target.namespace, target.name), "metadata")
        if resource and mapping_at(metadata, "labels").get(PART_OF) == instance.name:
            client.delete(resource, msgspec.convert(metadata, Metadata))
            actions[target] = "deleted"
    return actions


def _apply(client: Client, step: _Step, *, dry_run: bool = False) -> str:
    target = identify(step.body)
    try:
        done = client.apply(step.resource, target.namespace, target.name, encode(step.body), dry_run=dry_run)
    except GitopsError as error:
        raise error.at(None, str(target)) from None
    if step.live is None:
        return "created"
    same = done.metadata.resource_version == step.live["metadata"]["resourceVersion"]
    return "unchanged" if same else "configured"
