"""Rendering one release: once, and again if chance or a secret has a part in the result."""

import os
import re
import threading
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from gitops.helm.chart import Chart, with_subcharts
from gitops.helm.concealing import without_chance, without_secrets
from gitops.helm.decoys import OTHER_UNKNOWN, UNKNOWN, with_key_decoys, words_in
from gitops.helm.program import Helm
from gitops.helm.store import Store
from gitops.helm.values import map_keys, write_values
from gitops.helm.volatility import Volatility, volatility_of
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.once import Once
from gitops.manifest.redaction import Redactor
from gitops.render.releases.objects import objects_of
from gitops.render.releases.recipe import Recipe

_DECLARES_SECRET = re.compile(r"""kind"?:\s*["']?Secret\b""")
# In this zone the hour differs, and so does the date for half of each day.
_OTHER_ZONE = "Etc/GMT+12"

# "named" secrets stay in the objects, for a diff to hide: the result names each text that holds one.
Secrets = Literal["masked", "named", "shown"]


class Result(NamedTuple):
    bodies: list[Body]
    secret_values: frozenset[str] = frozenset()


class Renderer:
    """Safe to share among threads. `flags` tell helm of the cluster."""

    def __init__(self, helm: Helm, store: Store, flags: Sequence[str]) -> None:
        self._helm = helm
        self._store = store
        self._flags = flags
        self._volatility: Once[Volatility] = Once()
        self._words: Once[set[str]] = Once()
        self._processors = threading.Semaphore((os.cpu_count() or 1) + 1)

    def render(self, recipe: Recipe, secrets: Secrets) -> Result:
        chart = recipe.chart.get()
        if recipe.secret_keys:
            recipe = self._with_key_decoys(chart, recipe)
        bodies = self._without_chance(chart, recipe)
        shared = recipe.undecoyed
        if UNKNOWN in shared or UNKNOWN.encode() in recipe.values:
            others = self._probe(
                chart, recipe, recipe.values.replace(UNKNOWN.encode(), OTHER_UNKNOWN.encode())
            )
            bodies, _ = without_secrets(bodies, others or [], {UNKNOWN: OTHER_UNKNOWN}, shared)
        if not recipe.decoys:
            return Result(bodies)
        decoyed = self._probe(chart, recipe, write_values(recipe.decoyed))
        if decoyed is None and secrets != "shown":
            raise GitopsError(
                "the output is withheld: the chart refuses decoys for the values from Secrets, "
                "so what it makes of those values cannot be told from the rest",
                hint="move the settings that are no secret to a ConfigMap; `build --decrypt` shows all",
            )
        public = self._words_of(chart) | words_in(write_values(recipe.decoyed).decode())
        masked, hidden = without_secrets(bodies, decoyed or [], recipe.decoys, shared, public)
        return Result(masked if secrets == "masked" else bodies, frozenset(hidden))

    def _words_of(self, chart: Chart) -> set[str]:
        texts = (content for _, content in with_subcharts(chart.files))
        return self._words.get(chart.digest, lambda: words_in(b" ".join(texts).decode(errors="replace")))

    def _with_key_decoys(self, chart: Chart, recipe: Recipe) -> Recipe:
        keys = recipe.secret_keys
        without_them = map_keys(recipe.decoyed, lambda key: "" if key in keys else key)
        public = self._words_of(chart) | words_in(write_values(without_them).decode())
        decoyed, decoys = with_key_decoys(recipe.decoyed, recipe.decoys, keys, public)
        return recipe._replace(decoyed=decoyed, decoys=decoys)

    def _without_chance(self, chart: Chart, recipe: Recipe) -> list[Body]:
        inputs = [self._helm.identity, chart.digest, recipe.name, recipe.flags, self._flags, recipe.values]
        key = msgspec.json.encode(inputs)
        if recipe.is_public and (kept := self._store.output(key)) is not None:
            return objects_of(kept.decode(), recipe.spec, recipe.release)
        try:
            output = self._template(chart, recipe, recipe.values)
            bodies = objects_of(output, recipe.spec, recipe.release)
            own = self._volatility.get(chart.digest, lambda: volatility_of(chart.files))
            if volatility := max(own, volatility_of({"values": recipe.values})):
                time.sleep(1 - time.time() % 1 if volatility is Volatility.CLOCK else 0)
                again = self._template(chart, recipe, recipe.values, zone=_OTHER_ZONE)
                return without_chance(bodies, objects_of(again, recipe.spec, recipe.release))
        except GitopsError as error:
            raise (self._explain(chart, recipe) if recipe.decoys else error) from None
        if recipe.is_public and not _DECLARES_SECRET.search(output):
            self._store.keep_output(key, output.encode())
        return bodies

    def _template(self, chart: Chart, recipe: Recipe, values: bytes, *more: str, zone: str = "UTC") -> str:
        with self._processors:
            output = self._helm.template(
                chart, recipe.name, [*recipe.flags, *self._flags, *more], values, zone=zone
            )
        return recipe.aliases.restore(output)

    def _probe(self, chart: Chart, recipe: Recipe, values: bytes) -> list[Body] | None:
        """None, if the chart refuses these values."""
        try:
            output = self._template(chart, recipe, values, "--skip-schema-validation")
            return objects_of(output, recipe.spec, recipe.release)
        except GitopsError:
            return None

    def _explain(self, chart: Chart, recipe: Recipe) -> GitopsError:
        """A chart can put a secret into a message in any form, so only what it says of decoys is shown."""
        try:
            objects_of(
                self._template(chart, recipe, write_values(recipe.decoyed)), recipe.spec, recipe.release
            )
        except GitopsError as error:
            error.hint = error.hint or "this message is from a render with decoys for the values from Secrets"
            return Redactor(recipe.decoys.values()).clean_error(error)
        return GitopsError(
            "the chart refuses a value from a Secret; its message may hold that value, and is withheld"
        )
