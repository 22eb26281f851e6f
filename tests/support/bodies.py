"""The objects of the other builders as data, where they give YAML text."""

import yaml

from tests.support import cluster, flux


def _as_data(build):
    return lambda *args, **fields: yaml.safe_load(build(*args, **fields))


config_map = _as_data(flux.config_map)
resource = _as_data(flux.resource)
secret = _as_data(flux.secret)
deployment = _as_data(cluster.deployment)
widget_definition = _as_data(cluster.widget_definition)
