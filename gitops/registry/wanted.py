"""Which artifact of a repository is meant."""

from gitops.manifest.typed import Record


class Wanted(Record, frozen=True):
    """The `ref` of an OCIRepository. A digest comes before a range, and that before a tag."""

    tag: str = ""
    digest: str = ""
    semver: str = ""
    semver_filter: str = ""
