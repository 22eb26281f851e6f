import pytest

from gitops.manifest.errors import Location
from gitops.manifest.objects import Manifest
from gitops.render.fetching.fetcher import MAX_UNREAD_SYNCS, Fetcher
from gitops.render.fetching.order import Terms
from gitops.render.supply.inputs import MissingInputError


def test_a_suspended_source_is_kept_while_it_is_read_and_then_let_go(make_registry):
    registry, fetcher, terms = (
        make_registry(auth=None, tls=False),
        Fetcher(),
        Terms(lambda _: {}, confined=True),
    )
    registry.push_image("app:latest")

    def fetch(**spec):
        body = {
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": "OCIRepository",
            "metadata": {"name": "app"},
        }
        body["spec"] = {"url": f"oci://{registry.host}/app", **spec}
        return fetcher.fetch(Manifest(body, Location("test")), terms)

    first = fetch()
    for _ in range(2 * MAX_UNREAD_SYNCS):
        fetcher.begin()
        assert fetch(suspend=True) is first
    for _ in range(MAX_UNREAD_SYNCS + 1):
        fetcher.begin()
    with pytest.raises(MissingInputError):
        fetch(suspend=True)
