"""What can go wrong between us and the API server, in words that are safe to show."""

import re
from http import HTTPStatus

from gitops.cluster.fields.immutability import only_immutable_fields
from gitops.cluster.protocol.refusal import Refusal, read_refusal
from gitops.manifest.errors import GitopsError

MAX_MESSAGE_LENGTH = 600

# The server and its webhooks quote what they reject, escaped, encoded or cut short, so no search for a
# Secret's values is sure to find them. Of a message about a Secret, only these phrases are shown.
_SAFE_PHRASES = re.compile(
    r"""
      \.[\w.\-/]+:\ expected\ (?:string|numeric|map|list|boolean)
    | \.[\w.\-/]+:\ field\ not\ declared\ in\ schema
    | illegal\ base64\ data
    | field\ is\ immutable
    | exceeded\ quota
    | because\ it\ is\ being\ terminated
    | User\ "[^"]+"\ cannot\ \w+\ resource\ "[a-z]+"
    | (?:admission|failed\ calling)\ webhook\ "[\w.\-]+"(?:\ denied\ the\ request)?
    | ValidatingAdmissionPolicy\ '[\w.\-]+'
    """,
    re.VERBOSE,
)


class UnreachableError(GitopsError):
    """The server cannot be talked to at all, so that no other request is worth sending."""


class ApiError(GitopsError):
    """The server refused one request. With `secret`, the request or its answer may hold a Secret's values.

    `immutable` says that nothing is wrong but a change to fields that only a new object can have.
    """

    def __init__(self, code: int, answer: bytes, *, secret: bool) -> None:
        status = read_refusal(answer)
        self.code = code
        self.reason = status.reason if status.reason.isalpha() else ""
        self.immutable = code == HTTPStatus.UNPROCESSABLE_ENTITY and only_immutable_fields(status)
        lacks_namespace = code == HTTPStatus.NOT_FOUND and status.details.kind == "namespaces"
        self.missing_namespace = status.details.name if lacks_namespace else None
        if self.missing_namespace:
            super().__init__(f"the namespace {self.missing_namespace} does not exist")
        elif secret:
            super().__init__(_without_values(code, status))
        else:
            super().__init__(_shortened(status.message) or _answered(code))


def _answered(code: int) -> str:
    phrase = next((f" ({known.phrase})" for known in HTTPStatus if known == code), "")
    return f"the server answered {code}{phrase}"


def _shortened(message: str) -> str:
    """One line. A long message quotes an object in its middle, and gives the reason at its end."""
    line = " ".join(message.split())
    half = MAX_MESSAGE_LENGTH // 2
    return line if len(line) <= MAX_MESSAGE_LENGTH else f"{line[:half]} ... {line[-half:]}"


def _without_values(code: int, status: Refusal) -> str:
    fields = [
        f"{cause.field}: {cause.reason.removeprefix('FieldValue')}"
        for cause in status.details.causes
        if cause.field
    ]
    findings = "; ".join([*fields, *_SAFE_PHRASES.findall(status.message)])
    if findings:
        return _shortened(f"{_answered(code)}: {findings}")
    return f"{_answered(code)}; its message is withheld, as it may quote a secret"
