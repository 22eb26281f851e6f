"""What an image of an index runs on."""

from typing import NamedTuple


class Platform(NamedTuple):
    os: str
    architecture: str
    variant: str = ""
    os_version: str = ""
    os_features: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def admits(self, offered: "Platform") -> bool:
        """What is left empty here is not asked for."""
        # Builders leave out the baseline variant of arm64.
        variant = offered.variant or ("v8" if offered.architecture == "arm64" else "")
        return (
            (self.os, self.architecture) == (offered.os, offered.architecture)
            and self.variant in ("", variant)
            and self.os_version in ("", offered.os_version)
            and set(self.os_features) <= set(offered.os_features)
            and set(self.features) <= set(offered.features)
        )

    def __str__(self) -> str:
        path = "/".join(filter(None, (self.os, self.architecture, self.variant)))
        return path + (self.os_version and f":{self.os_version}")
