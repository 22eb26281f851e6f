"""The verdict on one object."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gitops.config.matchers import matches
from gitops.config.policy import LabelRule
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.patterns import matcher
from gitops.manifest.yaml import source_text
from gitops.policy.aim import named_kinds
from gitops.policy.blocks import NAMESPACE, Block, own_block, placed, pod_blocks, pod_of
from gitops.policy.violation import Fault, Violation
from gitops.policy.workloads import POD, WORKLOADS, Kind, controlling_workload, kind_of


class Standard:
    """A set of rules. Safe to share among threads."""

    def __init__(self, rules: Sequence[LabelRule]) -> None:
        self._rules = [(rule, POD[1] in named_kinds(rule.resource_matchers)) for rule in rules]
        self._covers_other_kinds = any(rule.resource_matchers for rule in rules)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def violations(
        self,
        body: Body,
        default_namespace: str,
        stand_ins: Sequence[str] = (),
        *,
        controlled: bool | None = None,
    ) -> list[Violation]:
        """Text that holds one of `stand_ins` is not the real one, and what depends on it is not denied.

        `controlled` says whether a workload made the object. With None, its ownerReferences do.
        """
        kind = kind_of(body)
        if not (self._covers_other_kinds or kind == POD or kind in WORKLOADS):
            return []
        body = placed(body, kind, default_namespace)
        namespace = str(body["metadata"].get("name" if kind == NAMESPACE else "namespace") or "")
        pods, found = pod_blocks(body, kind), {}
        if controlled is None:
            controlled = bool(controlling_workload(body))
        for rule, names_pods in self._rules:
            if namespace and any(fnmatchcase(namespace, exempt) for exempt in rule.exempt_namespaces):
                continue
            # What a workload makes must never be refused for a rule that the workload passed.
            is_selective = rule.resource_matchers or rule.scope == "object"
            if controlled and is_selective and not (names_pods and kind == POD):
                continue
            for block in _covered(rule, body, kind, pods, names_pods=names_pods):
                if fault := _fault(rule, block, stand_ins):
                    if rule.exempt_namespaces and _is_unknown(namespace, stand_ins):
                        fault = Fault.UNKNOWN
                    pattern = rule.pattern if fault is Fault.MISMATCH else ""
                    denies = rule.action == "deny" and fault is not Fault.UNKNOWN
                    key = (block.path, rule.name, fault, pattern)
                    if denies or key not in found:
                        found[key] = Violation(*key, denies)
        return list(found.values())


def _covered(
    rule: LabelRule, body: Body, kind: Kind, pods: list[Block], *, names_pods: bool
) -> Iterator[Block]:
    matchers = rule.resource_matchers
    if matches(matchers, body):
        makes_pods = kind == POD or kind in WORKLOADS
        if rule.scope == "object" or (rule.scope == "auto" and not makes_pods):
            if matchers or makes_pods:
                yield own_block(body, kind)
        else:
            yield from pods
    if names_pods:
        yield from (pod for pod in pods if pod.template and matches(matchers, pod_of(body, pod.template)))


def _fault(rule: LabelRule, block: Block, stand_ins: Sequence[str]) -> Fault | None:
    if rule.name in block.added:
        return None
    labels = mapping_at(block.labels)
    if rule.name not in labels:
        keys = [block.labels] if isinstance(block.labels, str) else labels
        return (
            Fault.UNKNOWN if stand_ins and any(_is_unknown(key, stand_ins) for key in keys) else Fault.MISSING
        )
    if not rule.pattern:
        return None
    value = labels[rule.name]
    if isinstance(value, dict | list):
        return Fault.MISMATCH
    text = "" if value is None else source_text(value)
    if _is_unknown(text, stand_ins):
        return Fault.UNKNOWN
    return None if matcher(rule.pattern)(text) else Fault.MISMATCH


def _is_unknown(text: str, stand_ins: Sequence[str]) -> bool:
    return any(mark in text for mark in stand_ins)
