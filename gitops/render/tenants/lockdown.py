"""Flux's `--default-service-account`, which keeps a unit that names no account from having full rights."""

from collections.abc import Iterator
from http import HTTPStatus
from itertools import pairwise

from gitops.cluster.errors import ApiError
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.render.supply.supplies import Supplies
from gitops.render.units.unit import FLUX_SYSTEM

_CONTROLLER = ObjectId("apps", "Deployment", FLUX_SYSTEM, "kustomize-controller")
_FLAG = "--default-service-account"


def default_account(root_objects: list[Manifest], supplies: Supplies, earlier: str) -> str:
    """As the root installs Flux, or as the cluster runs it. Removing Flux leaves `earlier` in force."""
    name = earlier
    for controller in _controllers(root_objects, supplies):
        if name := _flag_of(controller.body):
            break
    return name


def _controllers(root_objects: list[Manifest], supplies: Supplies) -> Iterator[Manifest]:
    yield from (one for one in root_objects if one.id._replace(namespace=FLUX_SYSTEM) == _CONTROLLER)
    try:
        if live := supplies.live(_CONTROLLER):
            yield live.manifest
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:  # Whoever may not read this has no full rights to hand out.
            raise


def _flag_of(deployment: Body) -> str:
    """It is written `--flag=value` or `--flag value`, and the last one counts."""
    words: list[str] = []
    pod = mapping_at(deployment, "spec", "template", "spec")
    for container in map(mapping_at, _items(pod, "containers")):
        for argument in (*_items(container, "command"), *_items(container, "args")):
            words += str(argument).split("=", 1)
    values = [value for word, value in pairwise(words) if word == _FLAG]
    return values[-1] if values else ""


def _items(body: Body, key: str) -> list[object]:
    value = body.get(key)
    return value if isinstance(value, list) else []
