"""Short forms for the tests of a sync."""


def root(*documents):
    return {"root/all.yaml": "".join(documents)}


def actions(report):
    return {change.id.name: change.action for unit in report.units for change in unit.changes}


def outcomes(report):
    """Of the units below the root."""
    return {unit.name.partition("/")[2]: unit.outcome for unit in report.units[1:]}


def sent(proxy):
    """The names of the objects that were really written."""
    paths = (path for method, path in proxy.requests if method == "PATCH" and "dryRun" not in path)
    return [path.partition("?")[0].rpartition("/")[2] for path in paths]
