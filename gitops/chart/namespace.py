"""Moving a chart's objects, and what refers to them, into the namespace of the release."""

import re
from collections import Counter
from collections.abc import Sequence

from gitops.chart.template import Action, call, literal, statement
from gitops.manifest.objects import Body, ObjectId

SWITCH = "useReleaseNamespace"

_NAME_LABEL = "kubernetes.io/metadata.name"
# By their first character, what stands before and after the mentions that can mean nothing else.
_CERTAIN = {".": (r"\.", r"\.svc\b"), "s": ("serviceaccount:", ":"), "n": ("namespace=", r"[^\w-]|$")}
# Where a name starts, in plain text or in JSON. Go has no look-behind.
_START = r"(?:^|[^\w./-]|\\[nrt])"


class Home:
    """The namespace that holds the most objects. It alone moves: kube-system and the like are meant."""

    def __init__(self, ids: Sequence[ObjectId]) -> None:
        counts = Counter(one.namespace for one in ids if one.namespace)
        self.name = min(counts, key=lambda name: (name.startswith("kube-"), -counts[name], name), default="")
        self._objects = {one.name for one in ids if one.namespace == self.name}
        self._services = {one.name for one in ids if one.namespace == self.name and one.kind == "Service"}
        name = re.escape(self.name)
        self._mentions = re.compile(
            rf"(?P<certain>\.{name}\.svc\b|serviceaccount:{name}:|namespace={name}(?![\w-]))"
            rf"|(?<![\w./-])(?:(?P<service>[\w-]+)\.{name}(?![\w.-])|{name}/(?P<object>[\w.-]+)(?![\w./:@-]))"
        )

    def declaration(self) -> str:
        choice = f"ternary {literal(self.name)} .Release.Namespace"
        return statement(f"$namespace := .Values.{SWITCH} | empty | {choice}")

    def filters(self, text: str, *, names_objects: bool = False) -> str:
        """The end of a pipeline that moves the mentions in `text`. NAMESPACE/NAME counts only on request."""
        if not self.name or self.name not in text:
            return ""
        found = (self._pattern(match, names_objects) for match in self._mentions.finditer(text))
        if not (patterns := " ".join(map(literal, dict.fromkeys(filter(None, found))))):
            return ""
        return f" | list {literal(self.name)} $namespace (list {patterns}) | {call('moved')}"

    def _pattern(self, mention: re.Match[str], names_objects: bool) -> str | None:
        """For Go. It finds the mention as a whole, and not as part of a longer name."""
        if names_objects and mention["object"] in self._objects:
            before, after = _START, rf"/{re.escape(mention['object'])}(?:[^\w./:@-]|$)"
        elif mention["service"] in self._services:
            before, after = rf"{_START}{re.escape(mention['service'])}\.", r"[^\w.-]|$"
        elif mention["certain"]:
            before, after = _CERTAIN[mention[0][0]]
        else:
            return None
        return f"({before}){re.escape(self.name)}({after})"

    def rewrite(self, text: str, key: str, parent: Body) -> Action | None:
        if self.name not in text:
            return None
        if text == self.name:
            is_namespace = key in ("namespace", "namespaces") or _NAME_LABEL in (key, parent.get("key"))
            return Action("quote $namespace") if is_namespace else None
        filters = self.filters(text, names_objects="inject-ca-from" in key or key == "command")
        return Action(call("json", f"({literal(text)}{filters})")) if filters else None
