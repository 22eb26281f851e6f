"""A tree that remembers what a build read, which tells whether another tree would build the same."""

from gitops.kustomize import Remote
from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Entry, Tree, blob_id


class Reads:
    def __init__(self) -> None:
        self.entries: dict[str, Entry | None] = {}
        self.listings: dict[str, list[str]] = {}
        self.versions: dict[str, str] = {}

    def hold_in(self, tree: Tree) -> bool:
        """Whether `tree` gives the same answer to every question."""
        try:
            return (
                all(tree.version(path) == version for path, version in self.versions.items())
                and all(tree.find(path) == entry for path, entry in self.entries.items())
                and all(tree.names(path) == names for path, names in self.listings.items())
            )
        except GitopsError:
            return False


class RecordingRemote:
    """Notes that a build used a remote base, which can change while the repository does not."""

    def __init__(self, remote: Remote) -> None:
        self.used = False
        self._remote = remote

    def checkout(self, url: str, ref: str | None, *, submodules: bool, timeout: float) -> Tree:
        self.used = True
        return self._remote.checkout(url, ref, submodules=submodules, timeout=timeout)

    def download(self, url: str) -> bytes:
        self.used = True
        return self._remote.download(url)


class RecordingTree:
    def __init__(self, tree: Tree) -> None:
        self.reads = Reads()
        self._tree = tree
        self._contents: dict[str, bytes] = {}
        self._by_label: dict[str, bytes] = {}

    def find(self, path: str) -> Entry | None:
        entry = self.reads.entries[path] = self._tree.find(path)
        return entry

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            content = self._contents[path] = self._tree.read(path)
            self.reads.versions[path] = blob_id(content)
        return self._contents[path]

    def names(self, path: str) -> list[str]:
        names = self.reads.listings[path] = self._tree.names(path)
        return list(names)

    def version(self, path: str) -> str:
        version = self.reads.versions[path] = self._tree.version(path)
        return version

    def label(self, path: str) -> str:
        return self._tree.label(path)

    def content_of(self, label: str) -> bytes:
        """The file that was read under `label`. Empty when it came from elsewhere."""
        if len(self._by_label) != len(self._contents):
            self._by_label = {self.label(path): content for path, content in self._contents.items()}
        return self._by_label.get(label, b"")
