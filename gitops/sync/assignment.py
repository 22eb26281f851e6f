"""What the settings ask of a sync: the source to fetch, and the rules to follow."""

from gitops.cluster.client import Client
from gitops.cluster.secret_data import read_secret
from gitops.config.common import SecretRef
from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import ReconcilerConfig, Source
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.render.units.unit import Unit
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.repository import GitRef, GitSource
from gitops.source.git.signatures import Verification
from gitops.source.git.url import GitUrl
from gitops.sync.instance import Instance
from gitops.sync.renders import Snapshot
from gitops.sync.rules import Mode, Rules


class Follower:
    """Fetches the settings' source. Its Secrets are read each time, so that a rotation needs no restart."""

    def __init__(self, source: Source, namespace: str) -> None:
        self.source = source
        self.address = GitUrl.parse(source.url).address
        self._namespace = namespace
        self._git: tuple[object, GitSource] | None = None

    def fetch(self, client: Client | None) -> Snapshot:
        """`client` may be None for a source that names no Secret."""
        source, verify = self.source, self.source.verify
        secrets = login, keys = (
            self._read(client, source.secret_ref),
            self._read(client, verify.secret_ref if verify else None),
        )
        if self._git is None or self._git[0] != secrets:
            git = GitSource(
                source.url,
                _git_ref(source),
                credentials=GitCredentials.from_secret(login[1], name=login[0]) if login else None,
                verification=Verification.from_secret(keys[1], mode=verify.mode, name=keys[0])
                if keys and verify
                else None,
                submodules=source.recurse_submodules,
            )
            self._git = secrets, git
        return Snapshot.fetched(self._git[1], source.path)

    def _read(self, client: Client | None, secret: SecretRef | None) -> tuple[str, dict[str, bytes]] | None:
        if secret is None:
            return None
        name = f"{self._namespace}/{secret.name}"
        if client is None:
            raise GitopsError(
                f"the source needs the Secret {name}, which only the real cluster has", hint="sync a checkout"
            )
        return name, read_secret(client, self._namespace, secret.name)


def checked_source(config: ReconcilerConfig, text: ConfigText) -> Source:
    """For a command that needs one."""
    if config.source is None:
        raise GitopsError("source.url is required", location=Location(text.file))
    with text.checking("source", "ref"):
        _git_ref(config.source)
    with text.checking("source", "url"):
        GitUrl.parse(config.source.url)
    return config.source


def load_runnable(text: ConfigText) -> ReconcilerConfig:
    config = load_config(text)
    checked_source(config, text)
    return config


def rules_of(
    config: ReconcilerConfig, instance: Instance, *, prune_root: bool, home: ObjectId | None = None
) -> Rules:
    """`home` is the ConfigMap that holds the settings."""

    def takes(unit: Unit) -> bool:
        labels = mapping_at(unit.manifest.body, "metadata", "labels") if unit.manifest else {}
        return config.filter.takes({name: str(value) for name, value in labels.items()})

    vital = {_secret_id(instance.namespace, secret) for secret in config.secrets}
    if home:
        vital.add(home)
    return Rules(
        mode=Mode(config.sync.mode),
        prune_root=prune_root,
        takes=takes,
        vital=frozenset(vital),
        required_labels=config.policy.rules,
    )


def keys_of(config: ReconcilerConfig, instance: Instance) -> ObjectId | None:
    secret = config.decryption.secret_ref
    return _secret_id(instance.namespace, secret) if secret else None


def _secret_id(namespace: str, secret: SecretRef) -> ObjectId:
    return ObjectId("", "Secret", namespace, secret.name)


def _git_ref(source: Source) -> GitRef:
    ref = source.ref
    return GitRef(branch=ref.branch, tag=ref.tag, semver=ref.semver, commit=ref.commit)
