"""Flux's `--default-service-account`, which keeps a unit that names no account from having full rights."""

from http import HTTPStatus
from itertools import pairwise

from gitops.cluster.errors import ApiError
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.render.identity import BOOTSTRAPPED
from gitops.render.supplies import Supplies
from gitops.render.unit import FLUX_SYSTEM

_CONTROLLER = ObjectId("apps", "Deployment", FLUX_SYSTEM, "kustomize-controller")
_FLAG = "--default-service-account"


def default_account(root_objects: list[Manifest], supplies: Supplies) -> str:
    """As the root installs Flux, or else as the cluster runs it. Empty when there is none."""
    for manifest in root_objects:
        if manifest.id._replace(namespace=FLUX_SYSTEM) == _CONTROLLER:
            return _flag_of(manifest.body)
    try:
        live = supplies.live(BOOTSTRAPPED) and supplies.live(_CONTROLLER)
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return ""  # Whoever may not read this has no full rights to hand out.
    return _flag_of(live.manifest.body) if live else ""


def _flag_of(deployment: Body) -> str:
    containers = _items(mapping_at(deployment, "spec", "template", "spec").get("containers"))
    arguments = [str(one) for container in containers for one in _items(mapping_at(container).get("args"))]
    words = [word for argument in arguments for word in argument.split("=", 1)]
    return dict(pairwise(words)).get(_FLAG, "")


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []
