"""Which of this process's variables sops gets, and what shuts its other ways to a key."""

import os
from collections.abc import Mapping

from gitops.sops.access import Access
from gitops.sops.credentials import Credentials

_NETWORK = ("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_INHERITED = ("PATH", "SOPS_HC_VAULT_ALLOWLIST")  # The list can only forbid, so it binds tenants too.
# With no home there are no age keys, ssh keys, Vault token or cloud profiles to find.
_ISOLATED = {"HOME": os.devnull, "GNUPGHOME": os.devnull, "SOPS_GPG_EXEC": os.devnull}

# How the names of each cloud SDK's variables begin.
_IDENTITY = {
    "kms": ("AWS_",),
    "gcp_kms": ("GOOGLE_", "GCE_", "CLOUDSDK_"),
    "azure_kv": ("AZURE_", "IDENTITY_", "IMDS_", "MSI_"),
    "hckms": ("HUAWEICLOUD_",),
}
# Those that say where a service is, and not who calls it.
_ADDRESSING = (
    "AWS_ENDPOINT_URL",
    "AWS_CA_BUNDLE",
    "AWS_USE_",
    "SOPS_GCP_KMS_",
    "VAULT_CA",
    "VAULT_NAMESPACE",
    "VAULT_TLS_",
)
_HOME_FILES = {
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "AZURE_CONFIG_DIR": ".azure",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
}
# A second barrier, behind the choice of key entries: no SDK falls back on a metadata service.
_NO_IDENTITY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    "GOOGLE_APPLICATION_CREDENTIALS": os.devnull,
}


def access_for(own: Credentials, ours: Mapping[str, str]) -> Access:
    """A service for which the Secret has credentials is called with those alone."""
    environment = {
        name: value for name, value in ours.items() if name.upper() in _NETWORK or name in _INHERITED
    }
    kinds, vault_address = set(own.kinds), None
    if own.ambient:
        clouds = _IDENTITY.keys() - own.kinds
        prefixes = (*_ADDRESSING, *(prefix for kind in clouds for prefix in _IDENTITY[kind]))
        offered = {**_home_files(ours), **ours}
        environment |= {name: value for name, value in offered.items() if name.startswith(prefixes)}
        kinds |= clouds
        if "hc_vault" not in kinds and ours.get("VAULT_TOKEN") and ours.get("VAULT_ADDR"):
            environment["VAULT_TOKEN"], vault_address = ours["VAULT_TOKEN"], ours["VAULT_ADDR"]
            kinds.add("hc_vault")
    else:
        environment |= _NO_IDENTITY
    return Access(
        kinds=frozenset(kinds),
        vault_address=vault_address,
        environment=environment | _ISOLATED | own.environment,
        files=own.files,
        pgp_keys=own.pgp_keys,
    )


def _home_files(ours: Mapping[str, str]) -> dict[str, str]:
    paths = {name: os.path.join(ours.get("HOME", os.devnull), path) for name, path in _HOME_FILES.items()}
    return {name: path for name, path in paths.items() if os.path.exists(path)}
