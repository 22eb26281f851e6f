"""Objects that the API server accepts, of every kind that makes pods."""

CONTAINERS = [{"name": "main", "image": "web"}]


def pod(labels=None, name="one", **metadata):
    metadata = {"name": name, **({"labels": labels} if labels else {}), **metadata}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": CONTAINERS}}


def workload(kind, labels=None, name="one", **metadata):
    """`labels` are those of its pods."""
    template = {"metadata": {"labels": {"app": "a", **(labels or {})}}, "spec": {"containers": CONTAINERS}}
    job = {"template": template | {"spec": {"containers": CONTAINERS, "restartPolicy": "Never"}}}
    version, fields = {
        "PodTemplate": ("v1", {"template": template}),
        "ReplicationController": ("v1", {"spec": {"template": template}}),
        "Job": ("batch/v1", {"spec": job}),
        "CronJob": ("batch/v1", {"spec": {"schedule": "@daily", "jobTemplate": {"spec": job}}}),
    }.get(kind, ("apps/v1", {"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template}}))
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, **fields}


def owned_by(api_version, kind):
    return [{"apiVersion": api_version, "kind": kind, "name": "owner", "uid": "u", "controller": True}]
