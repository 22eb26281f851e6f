"""Moving a chart's objects, and what refers to them, into the namespace of the release."""

import re
from collections import Counter
from collections.abc import Sequence

from gitops.chart.template import Action, call, literal, statement
from gitops.manifest.objects import Body, ObjectId

SWITCH = "useReleaseNamespace"

_NAME_LABEL = "kubernetes.io/metadata.name"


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
        filters = {}
        for match in self._mentions.finditer(text):
            if match["object"] and names_objects and match["object"] in self._objects:
                before, _, after = match[0].partition(self.name)
            elif match["certain"] or match["service"] in self._services:
                before, _, after = match[0].rpartition(self.name)
            else:
                continue
            moved = f"(print {literal(before)} $namespace {literal(after)})"
            filters[f" | replace {literal(match[0])} {moved}"] = True
        return "".join(filters)

    def rewrite(self, text: str, key: str, parent: Body) -> Action | None:
        if self.name not in text:
            return None
        if text == self.name:
            is_namespace = key in ("namespace", "namespaces") or _NAME_LABEL in (key, parent.get("key"))
            return Action("quote $namespace") if is_namespace else None
        filters = self.filters(text, names_objects="inject-ca-from" in key or key == "command")
        return Action(call("json", f"({literal(text)}{filters})")) if filters else None
