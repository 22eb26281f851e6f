"""The values of a Secret in the cluster."""

import base64

from gitops.cluster.client import Client
from gitops.cluster.resources import SECRETS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import mapping_at


class MissingSecretError(GitopsError):
    pass


def read_secret(client: Client, namespace: str, name: str) -> dict[str, bytes]:
    secret = client.get(SECRETS, namespace, name)
    if secret is None:
        raise MissingSecretError(f"Secret/{namespace}/{name} does not exist")
    return {key: base64.b64decode(value or "") for key, value in mapping_at(secret, "data").items()}
