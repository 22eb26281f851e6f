"""What `values.schema.json` allows for each kind of value. Null, which unsets a value, always passes."""

from typing import Any

from gitops.manifest.objects import Body

LARGEST_EXACT_INTEGER = 2**53  # Helm reads every number in a values file as a float.

_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}


def _of(*types: str, **more: Any) -> Body:
    return {"type": [*types, "null"], **more}


def closed(properties: Body) -> Body:
    return _of("object", properties=properties, additionalProperties=False)


def _record(untyped: str = "", **typed: Body) -> Body:
    return closed({**{name: {} for name in untyped.split()}, **typed})


_STRING, _BOOLEAN, _INTEGER = _of("string"), _of("boolean"), _of("integer")
_AMOUNT, _SCALAR = _of("string", "number"), _of("string", "number", "boolean")
_AMOUNTS = _of("object", additionalProperties=_AMOUNT)
_SECURITY = "appArmorProfile seLinuxOptions seccompProfile windowsOptions "
_IDENTITY = {"runAsUser": _INTEGER, "runAsGroup": _INTEGER, "runAsNonRoot": _BOOLEAN}

DEFINITIONS: dict[str, Body] = {
    "any": {},
    "string": _STRING,
    "boolean": _BOOLEAN,
    "count": _of("integer", minimum=0),
    "amount": _AMOUNT,
    "scalar": _SCALAR,
    "object": _of("object"),
    "objects": _of("array", items=_of("object")),
    "stringList": _of("array", items=_SCALAR),
    "stringMap": _of("object", additionalProperties=_SCALAR),
    "file": _of("object", "string"),
    # Helm reads an unquoted `tag: 1.10` as 1.1, which is another image.
    "image": _record(repository=_STRING, tag=_of("string", "integer")),
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never", None]},
    "serviceType": {"enum": ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName", None]},
    "failurePolicy": {"enum": ["Fail", "Ignore", None]},
    "resources": _record("claims", limits=_AMOUNTS, requests=_AMOUNTS),
    "affinity": _record("nodeAffinity podAffinity podAntiAffinity"),
    "strategy": _record("rollingUpdate", type=_STRING),
    "references": _of("array", items=_record(name=_STRING)),
    "tolerations": _of("array", items=_record("effect key operator value", tolerationSeconds=_INTEGER)),
    "ports": _of(
        "array",
        items=_record("appProtocol name protocol", nodePort=_INTEGER, port=_INTEGER, targetPort=_AMOUNT),
    ),
    "issuer": _record(group=_STRING, kind=_STRING, name=_STRING),
    "podSecurityContext": _record(
        _SECURITY
        + "fsGroupChangePolicy seLinuxChangePolicy supplementalGroups supplementalGroupsPolicy sysctls",
        fsGroup=_INTEGER,
        **_IDENTITY,
    ),
    "containerSecurityContext": _record(
        _SECURITY + "capabilities procMount",
        allowPrivilegeEscalation=_BOOLEAN,
        privileged=_BOOLEAN,
        readOnlyRootFilesystem=_BOOLEAN,
        **_IDENTITY,
    ),
}
REFERENCES = {name: {"$ref": f"#/definitions/{name}"} for name in DEFINITIONS}


def survives(value: Any) -> bool:
    """Whether Helm gives a default back unchanged. It drops nulls and rounds large integers."""
    kind = type(value)
    if kind is dict or kind is list:
        return all(map(survives, value.values() if kind is dict else value))
    return abs(value) <= LARGEST_EXACT_INTEGER if kind is int else kind in _TYPE_NAMES


def fits(value: Any, schema: Body) -> bool:
    """For a value that `survives`, and the keywords that `DEFINITIONS` uses."""
    if "type" not in schema:
        return "enum" not in schema or value in schema["enum"]
    name = _TYPE_NAMES[type(value)]
    if name not in schema["type"] and not (name == "integer" and "number" in schema["type"]):
        return False
    if name == "object":
        known, other = schema.get("properties", {}), schema.get("additionalProperties", {})
        rules = ((item, known.get(key, other)) for key, item in value.items())
        return all(rule is not False and fits(item, rule) for item, rule in rules)
    if name == "array":
        return all(fits(item, schema["items"]) for item in value)
    return "minimum" not in schema or bool(value >= schema["minimum"])
