"""A seeded generator of random kustomize trees: nested bases, diamonds, components and every transformer."""

import posixpath
from dataclasses import dataclass, replace

from tests.kustomize import overlays_edits as edits
from tests.kustomize.overlays_dice import Dice, Inline
from tests.kustomize.overlays_objects import KINDS, NAMESPACES, VARIABLES, WORKLOADS, Objects

TOP = "top"
NEVER_RENAMED = ("APIService", "CustomResourceDefinition", "Namespace")
GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


def generate(seed):
    """The files of one case, to build at TOP: a list of documents for YAML, and text for the rest."""
    case = _Case(Dice(seed))
    case.layer(TOP, case.dice.choice([0, 1, 1, 2, 2, 3]))
    return case.files


@dataclass(eq=False)
class _Member:
    """An object as first written. One that has been `edited` may no longer have the same fields."""

    body: dict
    is_twin: bool = False
    edited: bool = False
    pinned: bool = False

    @property
    def kind(self):
        return self.body["kind"]

    @property
    def name(self):
        return self.body["metadata"]["name"]

    @property
    def selector(self):
        return {"kind": self.kind, "name": self.name}

    @property
    def namespace(self):
        return {key: value for key, value in self.body["metadata"].items() if key == "namespace"}


class _Case:
    def __init__(self, dice):
        self.dice = dice
        self.objects = Objects(dice)
        self.files = {}
        self.folders = 0
        self.variables = list(VARIABLES)

    def new_folder(self, stem):
        self.folders += 1
        return f"{stem}{self.folders}"

    def layer(self, folder, depth, *, inherited=(), fields=None):
        """Write one kustomization, and return the objects that come out of it."""
        layer = _Layer(self, folder, list(inherited), fields or {})
        if depth:
            layer.add_bases(depth - 1)
        layer.add_content(least=0 if layer.members else 2)
        layer.add_transformers()
        self.files[f"{folder}/kustomization.yaml"] = [layer.fields]
        return layer.members


class _Layer:
    def __init__(self, case, folder, members, fields):
        self.case, self.dice, self.objects = case, case.dice, case.objects
        self.folder, self.members, self.fields = folder, members, fields

    def add(self, field, entry):
        self.fields.setdefault(field, []).append(entry)

    def file(self, content, suffix=".yaml"):
        name = f"f{len(self.case.files)}{suffix}"
        self.case.files[posixpath.join(self.folder, name)] = content
        return name

    def pick(self, accept=lambda member: True):
        return self.dice.choice([member for member in self.members if accept(member)] or [None])

    def add_bases(self, depth):
        for _ in range(self.dice.choice([1, 1, 2])):
            base = self.case.new_folder("base")
            variables_before = len(self.case.variables)
            members = self.case.layer(base, self.dice.randint(max(0, depth - 1), depth))
            can_repeat = len(self.case.variables) == variables_before and not any(
                member.kind in NEVER_RENAMED for member in members
            )
            if not can_repeat or self.dice.chance(0.7):
                self.add(self.dice.choice(["resources"] * 9 + ["bases"]), f"../{base}")
                self.members += members
                continue
            apart = self.dice.choice(["namePrefix", "nameSuffix"])
            for member in members:
                member.is_twin = True
            for _ in range(2):
                side = self.case.new_folder("side")
                fields = {"resources": [f"../{base}"], apart: side}
                copies = [replace(member) for member in members]
                self.members += self.case.layer(side, 0, inherited=copies, fields=fields)
                self.add("resources", f"../{side}")

    def add_content(self, least):
        dice = self.dice
        namespace = dice.choice([None, None, *NAMESPACES])
        kinds = [dice.choice(KINDS) for _ in range(dice.randint(least, least + 3))]
        names = [self.objects.new_name(kind) for kind in kinds]
        for kind in GENERATORS:
            if dice.chance(0.3):
                self.add_generator(kind, namespace)
        bodies = [
            self.objects.make(
                kind, name, namespace if dice.chance(0.85) else dice.choice([None, *NAMESPACES])
            )
            for kind, name in zip(kinds, names, strict=True)
        ]
        if bodies:
            wrapped = [{"apiVersion": "v1", "kind": "List", "items": bodies}]
            self.add("resources", self.file(wrapped if dice.chance(0.05) else bodies))
            self.members += map(_Member, bodies)
        if "kind" not in self.fields and dice.chance(0.2):
            component = self.case.new_folder("component")
            header = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
            self.members = self.case.layer(component, 0, inherited=self.members, fields=header)
            self.add("components", f"../{component}")

    def generator_options(self):
        dice = self.dice
        return dice.maybe(
            0.3,
            labels=dice.labels(),
            annotations=dice.annotations(),
            disableNameSuffixHash=True,
            immutable=True,
        )

    def add_generator(self, kind, namespace):
        dice = self.dice
        entry = {"literals": [f"{key}={dice.text()}" for key in dice.some("abc", 3)]}
        if dice.chance(0.25):
            entry["files"] = [dice.choice(["", "key="]) + self.file(dice.text() * 20, ".txt")]
        if dice.chance(0.25):
            entry["envs"] = [self.file(f"# Settings\nD={dice.word()}\n\nE='{dice.word()}'\n", ".env")]
        entry |= dice.maybe(0.4, options=self.generator_options())
        self.fields |= dice.maybe(0.2, generatorOptions=self.generator_options())
        old = self.pick(lambda member: member.kind == kind and not member.is_twin)
        if old and dice.chance(0.6):
            entry |= {"name": old.name, **old.namespace, "behavior": dice.choice(["merge", "replace"])}
            old.edited = True
        else:
            metadata = {
                "name": self.objects.new_name(kind),
                **({"namespace": namespace} if namespace else {}),
            }
            entry |= metadata | (dice.maybe(0.2, type="example.com/own") if kind == "Secret" else {})
            self.members.append(_Member({"apiVersion": "v1", "kind": kind, "metadata": metadata}))
        self.add(GENERATORS[kind], entry)

    def add_transformers(self):
        chances = {
            self.add_merge_patch: (0.5, 0.3, 0.2),
            self.add_json_patch: (0.35, 0.15),
            self.add_deletion: (0.05,),
            self.add_rename: (0.08,),
            self.add_replicas: (0.25,),
            self.add_replacement: (0.3, 0.15),
            self.add_variable: (0.12,),
            self.add_plugin: (0.1,),
        }
        self.add_common_fields()
        for add, probabilities in chances.items():
            for probability in probabilities:
                if self.members and self.dice.chance(probability):
                    add()

    def add_common_fields(self):
        dice = self.dice
        label = {"pairs": dice.labels(1)} | dice.maybe(0.4, includeSelectors=True, includeTemplates=True)
        images = [
            {"name": name}
            | dice.maybe(newName="mirror/app", newTag="2.0")
            | dice.maybe(0.2, digest="sha256:d0")
            for name in dice.some(["nginx", "host:5000/team/app", "redis", "busybox", "mirror/app"], 3, 1)
        ]
        common = dice.maybe(
            0.25,
            namePrefix=dice.choice(["p-", "q-"]),
            nameSuffix=dice.choice(["-s", "-t"]),
            commonAnnotations=dice.annotations(1),
            commonLabels=dice.labels(1),
            labels=[label],
            images=images,
        )
        if sum(member.kind == "Namespace" for member in self.members) < 2:
            common |= dice.maybe(0.3, namespace=dice.choice(NAMESPACES))
        if dice.chance(0.05):
            specs = [{"kind": "Widget", "path": "spec/config"}]
            references = {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": specs}]}
            common["configurations"] = [self.file([references])]
        if self.folder == TOP:
            metadata = dice.some(["originAnnotations", "transformerAnnotations"], 2, 1)
            common |= dice.maybe(0.07, sortOptions={"order": "fifo"}, buildMetadata=metadata)
        self.fields |= common | self.fields

    def target(self, member):
        """A target that selects `member` alone, or with its twins."""
        group, _, version = member.body["apiVersion"].rpartition("/")
        return member.selector | self.dice.maybe(0.2, group=group, version=version)

    def wide_target(self, member):
        name = self.dice.choice(["web.*", ".*1", "db0|web0", ".*-s"])
        selector = self.dice.choice(["app", "!tier", "app=red", "app in (red, blue),tier!=green"])
        return self.dice.maybe(0.6, kind=member.kind) | self.dice.maybe(
            0.3, name=name, labelSelector=selector, annotationSelector="note", namespace="one|default"
        )

    def add_patch(self, documents, **fields):
        source = {"path": self.file(documents)} if self.dice.chance(0.4) else {"patch": Inline(documents)}
        self.add("patches", source | fields)

    def identified(self, member, patch):
        metadata = patch.get("metadata", {}) | {"name": member.name, **member.namespace}
        return patch | {"apiVersion": member.body["apiVersion"], "kind": member.kind, "metadata": metadata}

    def add_merge_patch(self):
        dice, member = self.dice, self.pick()
        if dice.chance(0.15):
            patch = {"metadata": dice.maybe(0.7, labels=dice.labels(1), annotations=dice.annotations(1))}
            self.add_patch([self.identified(member, patch)], target=self.wide_target(member))
            return
        other = self.objects.make(member.kind, member.name, None)
        patch = self.identified(member, edits.merge_patch(dice, member.body, other))
        member.edited = True
        if member.is_twin or dice.chance(0.4):
            self.add_patch([patch], target=self.target(member))
        elif dice.chance(0.2):
            self.add("patchesStrategicMerge", dice.choice([self.file([patch]), Inline([patch])]))
        else:
            self.add_patch([patch])

    def add_json_patch(self):
        if member := self.pick(lambda member: not member.edited):
            operations = edits.json_patch(self.dice, member.body)
            for twin in self.members:
                twin.edited |= twin.body is member.body
            if self.dice.chance(0.15):
                self.add("patchesJson6902", {"target": self.target(member), "path": self.file([operations])})
            else:
                self.add_patch([operations], target=self.target(member))

    def add_deletion(self):
        if member := self.pick(lambda member: not (member.is_twin or member.pinned or member.edited)):
            self.add_patch([self.identified(member, {"$patch": "delete"})])
            self.members.remove(member)

    def add_rename(self):
        if not (member := self.pick(lambda member: not member.is_twin)):
            return
        name = self.case.new_folder("renamed")
        if self.dice.chance(0.5):
            self.add_patch(
                [[{"op": "replace", "path": "/metadata/name", "value": name}]], target=member.selector
            )
        else:
            # A generated object of another kind gets a hash of kustomize's own data structures.
            other_kinds = [] if member.kind in GENERATORS else ["Gadget"]
            patch = {"apiVersion": "v1", "kind": self.dice.choice([member.kind] * 3 + other_kinds)}
            options = self.dice.maybe(0.7, allowNameChange=True, allowKindChange=True)
            self.add_patch([patch | {"metadata": {"name": name}}], target=member.selector, options=options)

    def add_replicas(self):
        if member := self.pick(lambda member: member.kind in WORKLOADS):
            self.add("replicas", {"name": member.name, "count": self.dice.randint(0, 9)})

    def add_replacement(self):
        dice = self.dice
        source = self.pick(lambda member: not (member.is_twin or member.edited))
        if source and dice.chance(0.9):
            fields, value = edits.replacement_source(dice, source.body)
            replacement = {"source": source.selector | fields}
        else:
            value = dice.text()
            replacement = {"sourceValue": value}
        targets = []
        for member in dice.some([member for member in self.members if not member.edited], 2, 1):
            targets.append({"select": member.selector, **edits.replacement_target(dice, member.body, value)})
        if edits.is_scalar(value) and dice.chance(0.3):
            wide = {"select": self.wide_target(self.pick()), "reject": [self.pick().selector]}
            targets.append(wide | {"fieldPaths": ["metadata.annotations.wide"], "options": {"create": True}})
        if targets:
            replacement["targets"] = targets
            self.add("replacements", {"path": self.file([replacement])} if dice.chance(0.2) else replacement)

    def add_variable(self):
        member = self.pick(lambda member: not member.is_twin)
        if member and self.case.variables:
            member.pinned = True
            reference = {"apiVersion": member.body["apiVersion"], **member.selector}
            variable = {"name": self.case.variables.pop(0), "objref": reference}
            if member.kind == "Service" and not member.edited:
                variable["fieldref"] = {"fieldPath": "spec.ports[0].port"}
            self.add("vars", variable)

    def add_plugin(self):
        dice = self.dice
        subjects = dice.choice(["defaultOnly", "allServiceAccounts", "none"])
        name = {"path": "metadata/name", **dice.maybe(kind=self.pick().kind)}
        pairs = [{"path": dice.choice(["metadata/labels", "spec/template/metadata/labels"]), "create": True}]
        kind, fields = dice.choice(
            [
                (
                    "PrefixSuffixTransformer",
                    {"prefix": "x-", **dice.maybe(suffix="-y"), "fieldSpecs": [name]},
                ),
                ("LabelTransformer", {"labels": dice.labels(1), "fieldSpecs": pairs}),
                ("AnnotationsTransformer", {"annotations": dice.labels(1), "fieldSpecs": pairs}),
                ("NamespaceTransformer", {"setRoleBindingSubjects": subjects, **dice.maybe(unsetOnly=True)}),
            ]
        )
        plugin = {
            "apiVersion": "builtin",
            "kind": kind,
            "metadata": {"name": "own", "namespace": "two"},
            **fields,
        }
        self.add("transformers", dice.choice([self.file([plugin]), Inline([plugin])]))
