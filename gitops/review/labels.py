"""Every violation of the required labels in a repository or in files, each with its place."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops.kustomize.loading.documents import read_objects
from gitops.manifest.errors import Location
from gitops.manifest.objects import ObjectId, identify
from gitops.manifest.redaction import Redactor
from gitops.manifest.yaml import settle
from gitops.policy.standard import Standard
from gitops.policy.violation import Violation
from gitops.render.repository import Repository
from gitops.render.walk import Outcome
from gitops.review.label_places import Sources, blame
from gitops.sync.directives import Directives
from gitops.sync.planning.labelling import STAND_INS, violations_in


class Finding(NamedTuple):
    location: Location
    object: ObjectId
    violation: Violation
    unit: str = ""  # Empty outside a Flux Kustomization.


def check_unit(
    standard: Standard, repository: Repository, outcome: Outcome, sources: Sources, default_namespace: str
) -> Iterator[Finding]:
    if outcome.rendered is None:
        return
    found = dict(violations_in(standard, outcome.rendered, default_namespace))
    if not found:
        return
    clean = Redactor(outcome.rendered.secret_values).clean
    unit = clean(str(outcome.unit.id)) if outcome.unit.manifest else ""
    for manifest, violation, location in blame(repository, outcome, found, sources):
        name = manifest.id._replace(namespace=clean(manifest.id.namespace), name=clean(manifest.id.name))
        yield Finding(location, name, violation, unit)


def check_text(standard: Standard, content: bytes, file: str, default_namespace: str) -> Iterator[Finding]:
    """The objects as they are written, where any variable or ciphertext may yet be replaced."""
    sources = Sources({file: content})
    for written, origin in read_objects(content, file):
        body = settle(written)
        if not Directives.of(body).hands_off:
            for violation in standard.violations(body, default_namespace, STAND_INS):
                name = identify(body)
                yield Finding(sources.locate(origin, name, violation.field), name, violation)
