"""All that one release is rendered from."""

from collections.abc import Hashable
from typing import NamedTuple

import msgspec

from gitops.helm.decoys import UNKNOWN, Aliases, Decoys, unmasked
from gitops.helm.values import map_keys, map_scalars, write_values
from gitops.manifest.objects import Body, Manifest
from gitops.manifest.redaction import Redactor
from gitops.render.releases.charts import ChartOrder, Charts
from gitops.render.releases.spec import ReleaseSpec, spec_of
from gitops.render.releases.surroundings import Surroundings, placed_id
from gitops.render.releases.values import Values
from gitops.render.units.unit import Unit, UnitId


class Recipe(NamedTuple):
    """`decoys` maps each secret in `values` to what stands in its place in `decoyed`.

    `name` and `flags` are helm's arguments, with `aliases` in place of secrets.
    """

    release: UnitId
    spec: ReleaseSpec
    chart: ChartOrder
    name: str
    flags: list[str]
    aliases: Aliases
    values: bytes
    decoyed: Body
    decoys: dict[str, str]
    secret_keys: set[str]  # Only the chart tells which of them can have a decoy.
    is_public: bool  # Nothing in it is secret, or came from a cluster.
    warnings: list[str]

    @property
    def undecoyed(self) -> str:
        """What goes into the objects, but for the values and the chart."""
        spec = self.spec
        rest = [spec.release_name, spec.target_namespace, spec.post_renderers, spec.common_metadata]
        return msgspec.json.encode([self.release, *rest]).decode()

    @property
    def key(self) -> tuple[Hashable, ...]:
        """Recipes with one key give the same objects."""
        return self.chart.key, self.values, msgspec.json.encode(self.spec)


def prepare(
    manifest: Manifest, unit: Unit, secrets: Redactor, surroundings: Surroundings, charts: Charts
) -> Recipe:
    manifest = Manifest(map_keys(map_scalars(manifest.body, unmasked), unmasked), manifest.origin)
    spec, release = spec_of(manifest, ReleaseSpec), UnitId(*placed_id(manifest, unit)[2:])
    offline = surroundings.repository.inputs.cluster is None
    values = Values(
        spec, release.namespace, lambda one: surroundings.find(one, unit), secrets, offline=offline
    )
    decoys = Decoys()
    real, decoyed = write_values(values.compose()), values.compose(decoys)
    switches = {
        "--include-crds": spec.install.crds != "Skip" and not spec.install.skip_crds,
        "--no-hooks": spec.install.disable_hooks,
        "--skip-tests": not spec.test.enable,
        # A schema would refuse a stand-in, or the lack of what is out of reach.
        "--skip-schema-validation": spec.install.disable_schema_validation
        or bool(values.warnings)
        or UNKNOWN.encode() in real
        or (offline and unit.spec.post_build is not None and b"${" in real),
    }
    names = f"{release} {spec.release_name} {spec.target_namespace}"
    # What the HelmRelease itself is named after is public.
    aliases = Aliases(secrets.found_in(names) - secrets.found_in(str(release)))
    aliased = msgspec.structs.replace(
        spec,
        release_name=aliases.hide(spec.release_name),
        target_namespace=aliases.hide(spec.target_namespace),
    )
    flags = [f"--namespace={aliased.target_namespace or release.namespace}", *filter(switches.get, switches)]
    return Recipe(
        release=release,
        spec=spec,
        chart=charts.order(spec, release.namespace, unit),
        name=aliased.name_for(release.name),
        flags=flags,
        aliases=aliases,
        values=real,
        decoyed=decoyed,
        decoys=decoys.made,
        secret_keys=values.secret_keys,
        is_public=offline and not (decoys.made or values.has_secrets or secrets.finds(names)),
        warnings=values.warnings,
    )
