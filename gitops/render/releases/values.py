"""A release's values, put together in Flux's order."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gitops.helm.decoys import UNKNOWN, unmasked
from gitops.helm.values import assignments, keys_in, map_scalars, read_values, with_value, write_values
from gitops.manifest.errors import GitopsError
from gitops.manifest.helm_values import merged
from gitops.manifest.objects import Body, ObjectId
from gitops.manifest.redaction import Redactor
from gitops.render.releases.spec import ReleaseSpec, ValuesRef
from gitops.render.steps.variables import entries_of
from gitops.render.supply.catalog import Known


class _Layer(NamedTuple):
    """A whole document, or with `steps` one value. `secrets` is None when all of it is secret."""

    value: Any
    steps: list[str | int] | None
    secrets: Redactor | None


class Values:
    """`warnings` say what had to be left out."""

    def __init__(
        self,
        spec: ReleaseSpec,
        namespace: str,
        find: Callable[[ObjectId], Known | None],
        secrets: Redactor,
        *,
        offline: bool,
    ) -> None:
        self.warnings: list[str] = []
        self._offline = offline
        self._inline = _Layer(spec.values, None, secrets)
        self._layers: list[_Layer] = []
        self._targets: set[str] = set()  # the keys that a `targetPath` spells out
        for ref in spec.values_from:
            source = ObjectId("", ref.kind, namespace, ref.name)
            self._add(ref, source, find(source))

    @property
    def has_secrets(self) -> bool:
        """Flags count too, though they get no decoys."""
        return any(
            layer.secrets is None
            or (layer.secrets and layer.secrets.finds(write_values(layer.value).decode()))
            for layer in (self._inline, *self._layers)
        )

    @property
    def secret_keys(self) -> set[str]:
        """The keys that hold a secret, or that only a Secret has. After a comma, its text sets keys too."""
        secret, public = set[str](), set(self._targets)
        for value, steps, secrets in (self._inline, *self._layers):
            for key in (*keys_in(value), *(step for step in steps or () if isinstance(step, str))):
                (secret if secrets is None or secrets.finds(key) else public).add(key)
        return secret - public

    def compose(self, replace_secret: Callable[[Any], Any] = lambda value: value) -> Body:
        """Inline values win over documents. Flux merges them in before a `targetPath` too, and again last."""

        def value_of(layer: _Layer) -> Any:
            if layer.secrets is None:
                return map_scalars(layer.value, replace_secret)
            return map_scalars(layer.value, lambda one: _within(one, layer.secrets, replace_secret))

        result: Body = {}
        inline = value_of(self._inline)
        for layer in self._layers:
            if layer.steps is None:
                result = merged(result, value_of(layer))
            else:
                result = with_value(merged(result, inline), layer.steps, value_of(layer))
                # Flux's merge shares the inline mappings, so that a path through one changes it too.
                inline = _through_shared(inline, result, layer.steps)
        return merged(result, inline)

    def _add(self, ref: ValuesRef, source: ObjectId, known: Known | None) -> None:
        key = ref.values_key or "values.yaml"
        text = unmasked(entries_of(known).get(key)) if known else None
        if text is None and ref.optional:
            return
        if text is None and (known or not self._offline):
            raise GitopsError(f"valuesFrom: {source} " + (f"has no key {key}" if known else "does not exist"))
        is_secret = known is None or known.encrypted or ref.kind == "Secret"
        secrets = known.secrets if known and not is_secret else None
        try:
            if text is None or text.strip() == UNKNOWN:
                self._add_unknown(ref, f"{source} is {'encrypted' if known else 'not in the repository'}")
            elif ref.target_path:
                found = list(assignments(ref.target_path, text, literal=ref.literal))
                self._targets.update(map(str, found[0][0]))
                self._layers += [_Layer(value, steps, secrets) for steps, value in found]
            else:
                self._layers.append(_Layer(read_values(text, key), None, secrets))
        except GitopsError as error:
            # A parser may quote what it stumbled over.
            line = f" at line {error.location.line}" if error.location and error.location.line else ""
            cause = f"is not valid{line}" if is_secret and not ref.target_path else error.cause
            raise GitopsError(
                f"valuesFrom: {key} of {source}: {cause}", hint=error.hint if ref.target_path else None
            ) from None

    def _add_unknown(self, ref: ValuesRef, why: str) -> None:
        if ref.target_path:
            [(steps, _)] = assignments(ref.target_path, "", literal=True)
            self._layers.append(_Layer(UNKNOWN, steps, Redactor(())))
        else:
            self.warnings.append(f"rendered without the values that are out of reach: {why}")


def _within(value: Any, secrets: Redactor | None, replace_secret: Callable[[Any], Any]) -> Any:
    """`value` with the secrets in it replaced."""
    found = secrets.found_in(str(value)) if secrets and value is not None else set()
    if not found or not isinstance(value, str):
        return replace_secret(value) if found else value
    for secret in sorted(found, key=len, reverse=True):
        value = value.replace(secret, replace_secret(secret))
    return value


def _through_shared(inline: Body, result: Body, steps: list[str | int]) -> Body:
    """`inline` after a write at `steps`, which wins over it."""
    node: Any = inline
    for depth, step in enumerate(steps, 1):
        if not isinstance(node, dict) or step not in node:
            return inline
        node, result = node[step], result[str(step)]
        if not isinstance(node, dict) or depth == len(steps) or not isinstance(result, dict):
            changed: Body = with_value(inline, steps[:depth], result)
            return changed
    return inline
