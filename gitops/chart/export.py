"""From objects to the files of a chart."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from gitops.chart import packing
from gitops.chart.choices import Choices
from gitops.chart.config.entries import expose_entries
from gitops.chart.kinds import expose_claim_templates, expose_fields
from gitops.chart.layout import Layout
from gitops.chart.namespace import SWITCH, Home
from gitops.chart.output import RECORD
from gitops.chart.secrets import remove_secrets
from gitops.chart.template import statement, write_template, write_values
from gitops.chart.values import KEY_MARK, Values, first_free, lookup
from gitops.chart.workloads import ROLLING_KINDS, WORKLOADS, config_references, expose_pod
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, Manifest, ObjectId, clone, mapping_at, without_hash
from gitops.sops.ciphertext import require_readable_identity

KEEP = {"helm.sh/resource-policy": "keep"}
CREATE_NAMESPACES = "createNamespaces"

_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_NAMESPACE = ("", "Namespace")
# Helm's own, a parent chart's condition, and one for templates that users add.
_OPEN_KEYS = ("global", "enabled", "extra", packing.CRD_CHART["name"])
# After the workloads, these get the plainest keys.
_PRECEDENCE = {"Service": 1, "ConfigMap": 2, "Secret": 3}
_HEADER = "# Written by `gitops chart`. Override these with --set or --values.\n"


class Chart(NamedTuple):
    """`required` names the values that stand for secrets."""

    files: dict[str, bytes]
    required: list[str]
    warnings: list[str]


def export(manifests: Sequence[Manifest], choices: Choices, *, dependencies: Sequence[str] = ()) -> Chart:
    """`dependencies` are subcharts that the user added, whose values the schema must let through."""
    objects = dict(sorted(((one.id, one) for one in manifests), key=lambda pair: _precedence(pair[0])))
    choices.check(list(objects))
    exporter = _Exporter(list(objects), choices, dependencies)
    for object_id, manifest in objects.items():
        try:
            require_readable_identity(manifest)
            exporter.add(object_id, manifest.body)
        except GitopsError as error:
            raise error.at(manifest.origin, f"{object_id.kind}/{object_id.name[:253]}") from None
    return exporter.finish()


class _Exporter:
    def __init__(self, ids: list[ObjectId], choices: Choices, dependencies: Sequence[str]) -> None:
        self._choices = choices
        self._home = Home(ids)
        self._stems = _file_stems(ids)
        self._files: dict[str, bytes] = {}
        self._definitions: dict[str, bytes] = {}
        self._required: list[str] = []
        self._warnings: list[str] = []
        named = [one for one in ids if one[:2] not in (_CRD, _NAMESPACE)]
        self._layout = Layout(named, choices.keys, (*_OPEN_KEYS, *dependencies))
        self._layout.switch((SWITCH,), False)
        if any(one[:2] == _NAMESPACE for one in ids):
            self._layout.switch((CREATE_NAMESPACES,), True)
        for path in dict.fromkeys(switch.path for switch in choices.switches):
            self._layout.switch(path, ".".join(path) not in choices.off)

    def add(self, object_id: ObjectId, body: Body) -> None:
        if not body.get("apiVersion"):
            raise GitopsError("the object has no apiVersion")
        stem, kind = self._stems[object_id], object_id[:2]
        conditions = [lookup(".Values", one.path) for one in self._choices.switches if one.matches(object_id)]
        values = Values()
        is_static = kind == _CRD and not conditions and not self._choices.templates_crds
        body = {**body, "metadata": clone(body["metadata"])} if is_static else clone(body)
        required = remove_secrets(body, values)
        if is_static and not values.defaults:
            self._definitions[f"crds/{stem}.yaml"] = packing.definition_file(body)
            return
        if kind in (_CRD, _NAMESPACE):
            body["metadata"]["annotations"] = KEEP | mapping_at(body, "metadata", "annotations")
        if kind == _NAMESPACE:
            conditions.append(f".Values.{CREATE_NAMESPACES}")
            conditions += [f"(not .Values.{SWITCH})"] if object_id.name == self._home.name else []
        self._expose(object_id, body, values)

        text = write_template(body, self._home.rewrite if self._home.name else None)
        if "$namespace" in text:
            text = self._home.declaration() + text
        if values.defaults:
            path = self._layout.place(object_id, values)
            key = ".".join(path)
            self._required += [f"{key}.{name}" for name in required]
            text = statement(f"$values := {lookup('.Values', path)} | default dict") + text
            text = text.replace(KEY_MARK, key)
        if conditions:
            condition = "and " * (len(conditions) > 1) + " ".join(conditions)
            text = statement(f"if {condition}") + text + statement("end")
        self._files[f"templates/{stem}.yaml"] = text.encode()

    def _expose(self, object_id: ObjectId, body: Body, values: Values) -> None:
        if object_id[:2] == ("", "ConfigMap"):
            folder = f"files/{self._stems[object_id]}" if self._choices.nests_config else None
            self._files |= expose_entries(body, values, self._home, folder)
        elif workload := WORKLOADS.get(object_id[:2]):
            path, fields = workload
            if object_id.group == "apps" and not mapping_at(body, "spec", "selector"):
                self._warnings.append(f"{object_id} has no selector, so Kubernetes and helm lint refuse it")
            if spec := mapping_at(body, "spec"):
                values.expose(spec, fields)
                expose_claim_templates(spec, values)
            if pod := mapping_at(body, *path, "spec"):
                expose_pod(mapping_at(body, *path), values, self._home, self._config_files(object_id, pod))
        else:
            expose_fields(body, object_id.group, object_id.kind, values)

    def _config_files(self, workload: ObjectId, pod: Body) -> list[str]:
        if workload.kind not in ROLLING_KINDS:
            return []
        # An object with no namespace goes into the release's, which may be any.
        places = {workload.namespace or self._home.name, ""}
        ids = {ObjectId("", kind, place, name) for kind, name in config_references(pod) for place in places}
        return sorted(f"{self._stems[one]}.yaml" for one in ids if one in self._stems)

    def finish(self) -> Chart:
        with open(os.path.join(os.path.dirname(__file__), "helpers.tpl"), "rb") as file:
            helpers = file.read()
        schema = msgspec.json.encode(self._layout.schema())
        readable = msgspec.json.format(schema, indent=2) if len(schema) < 2**18 else schema
        files = self._files | {
            "templates/_gitops.tpl": helpers,
            "values.yaml": (_HEADER + write_values(self._layout.defaults)).encode(),
            "values.schema.json": readable + b"\n",
            ".helmignore": f"{RECORD}\n.git/\n".encode(),
        }
        about: Body = {"apiVersion": "v2", "name": self._choices.name, "version": self._choices.version}
        about |= {"appVersion": self._choices.app_version} if self._choices.app_version else {}
        # The rendered objects are stored too, and are about as large as their templates.
        stored = [*files.values(), *self._files.values()]
        if packing.fits_release([*stored, *self._definitions.values()]):
            files |= self._definitions
        else:
            if self._definitions:
                files |= packing.as_subchart(self._definitions)
                about["dependencies"] = [packing.CRD_CHART]
            if not packing.fits_release(stored):
                self._warnings.append("the release may not fit the 1 MiB Secret in which Helm stores it")
        files["Chart.yaml"] = write_values(about).encode()
        packing.check_sizes(files)
        return Chart(files, self._required, self._warnings)


def _precedence(object_id: ObjectId) -> tuple[int, ObjectId]:
    return 0 if object_id[:2] in WORKLOADS else _PRECEDENCE.get(object_id.kind, 4), object_id


def _file_stems(ids: list[ObjectId]) -> dict[ObjectId, str]:
    """Lower case, since some file systems ignore case."""
    stems: dict[str, ObjectId] = {}
    for one in ids:
        name = one.name if one[:2] == _CRD else f"{one.kind}-{without_hash(one.name)}"
        names = [
            re.sub(r"[^a-z0-9.]+", "-", text.lower())
            for text in (name[:120], f"{name[:120]}-{one.namespace[:63]}")
        ]
        stems[first_free([text.strip("-.") or "object" for text in names], stems)] = one
    return {one: stem for stem, one in stems.items()}
