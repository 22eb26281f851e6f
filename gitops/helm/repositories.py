"""Charts from HTTP repositories and from OCI registries. Each question is asked once."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from gitops.helm import index
from gitops.helm.chart import Chart
from gitops.helm.store import Store
from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once

if TYPE_CHECKING:
    from gitops.helm.registries import Registries

TIMEOUT_SECONDS = 60.0
LOGIN_KEYS = ("username", "password")

_ARCHIVE_TYPES = "application/gzip,application/octet-stream"  # as Helm asks


class Access(NamedTuple):
    """`login` is the data of a source's `secretRef`. `authority` and `identity` are PEM."""

    login: tuple[tuple[str, bytes], ...] = ()
    authority: str = ""
    identity: tuple[bytes, bytes] | None = None
    insecure: bool = False
    pass_credentials: bool = False  # to a chart's URL on another host


class Repositories:
    """Safe to share among threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes: Once[bytes] = Once()
        self._listings: Once[dict[str, index.Listing]] = Once()
        self._charts: Once[Chart] = Once()
        self._registries: Once[Registries] = Once()

    @property
    def registries(self) -> "Registries":
        from gitops.helm.registries import Registries

        return self._registries.get(None, lambda: Registries(self._store))

    def pull(self, url: str, name: str, version: str, access: Access) -> Chart:
        """`version` may be a range."""
        if url.startswith("oci://"):
            return self.registries.pull(f"{url.rstrip('/')}/{name}", version, access)
        if not url.lower().startswith(("http://", "https://")):
            raise GitopsError("a chart repository's URL must start with https://, http:// or oci://")
        try:
            return self._from_index(url, name, version, access)
        except ValueError:
            raise GitopsError("the repository's URL, or a chart's in its index, is malformed") from None

    def _from_index(self, url: str, name: str, version: str, access: Access) -> Chart:
        home = urlsplit(url)
        index_url = home._replace(path=f"{home.path.rstrip('/')}/index.yaml").geturl()
        content = self._indexes.get((index_url, access), lambda: _download(index_url, access))
        listings = self._listings.get((index_url, access, name), lambda: index.listings(content, name))
        listing = index.choose(listings, version, name)
        target = urlsplit(urljoin(index_url, listing.url))
        if not urlsplit(listing.url).scheme:
            target = target._replace(query=home.query or target.query)
        if target[:2] != home[:2] and not access.pass_credentials:
            access = access._replace(login=())
        if target.scheme == "oci":
            return self.registries.pull_listed(target.geturl(), listing.version, access)
        # Our own store finds an archive by its digest, so the cache needs no second copy of one that has it.
        fetch = partial(_download, target.geturl(), access, accept=_ARCHIVE_TYPES, store=not listing.digest)
        return self._charts.get(
            (listing.digest, target, access), lambda: self._store.chart(listing.digest, fetch)
        )


def _download(url: str, access: Access, *, accept: str = "", store: bool = True) -> bytes:
    from gitops.source.download import download

    data = dict(access.login)
    if all(key in data for key in LOGIN_KEYS):
        parts, login = urlsplit(url), ":".join(quote(data[key], safe="") for key in LOGIN_KEYS)
        url = parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()
    return download(
        url,
        timeout=TIMEOUT_SECONDS,
        ca=access.authority,
        identity=access.identity,
        accept=accept,
        store=store,
    )
