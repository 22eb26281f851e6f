"""The Status object with which the server refuses a request."""

import msgspec


class Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""
    field: str = ""


class Details(msgspec.Struct):
    kind: str = ""
    name: str = ""
    causes: list[Cause] = []


class Refusal(msgspec.Struct):
    """Its messages may quote a Secret's values."""

    message: str = ""
    reason: str = ""
    details: Details = msgspec.field(default_factory=Details)


def read_refusal(answer: bytes) -> Refusal:
    try:
        return msgspec.json.decode(answer, type=Refusal)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Refusal()  # A proxy's page, or the server's plain "404 page not found".
