"""A cached render is reused exactly while nothing that it read has changed."""

import pytest

from gitops.render.cache import RenderCache
from gitops.render.repository import Repository
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.walk import render_all
from gitops.source.folder import FolderTree
from tests.support.flux import config_map, unit

FROM_SETTINGS = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
FILES = {
    "root/units.yaml": unit("plain") + unit("templated", postBuild=FROM_SETTINGS),
    "root/settings.yaml": config_map("settings", "flux-system", A="1"),
    "plain/x.yaml": config_map("x"),
    "templated/y.yaml": config_map("y", a="${A}"),
}


def objects_by_unit(root, cache):
    outcomes = render_all(Repository(FolderTree(root), "root", Inputs(), cache=cache))
    return {outcome.unit.id.name: outcome.objects for outcome in outcomes}


@pytest.mark.parametrize(
    ("change", "rendered_again"),
    [
        ({"README.md": "unrelated"}, set()),
        ({"plain/x.yaml": config_map("x", new="v")}, {"plain"}),
        ({"plain/added/z.yaml": config_map("z")}, {"plain"}),
        ({"plain/.sourceignore": "x.yaml"}, {"plain"}),
        ({"root/settings.yaml": config_map("settings", "flux-system", A="2")}, {"flux-system", "templated"}),
        (
            {"root/units.yaml": unit("plain", namePrefix="p-") + unit("templated", postBuild=FROM_SETTINGS)},
            {"flux-system", "plain"},
        ),
    ],
)
def test_only_what_changed_is_rendered_again(change, rendered_again, write_files):
    cache = RenderCache()
    before = objects_by_unit(write_files(FILES), cache)
    root = write_files(change)
    after, afresh = objects_by_unit(root, cache), objects_by_unit(root, None)
    assert {name for name in after if after[name] is not before[name]} == rendered_again
    for name, objects in after.items():
        assert [manifest.body for manifest in objects] == [manifest.body for manifest in afresh[name]]


def test_with_a_cluster_a_missing_variable_source_is_never_papered_over(write_files):
    root = write_files({name: text for name, text in FILES.items() if "settings" not in name})
    outcomes = render_all(Repository(FolderTree(root), "root", Inputs(cluster=lambda wanted: None)))
    failed = {outcome.unit.id.name: outcome.errors[0] for outcome in outcomes if not outcome.rendered}
    assert list(failed) == ["templated"]
    assert isinstance(failed["templated"], MissingInputError)


def test_the_root_path_may_start_with_a_slash(write_files):
    tree = FolderTree(write_files({"root/units.yaml": unit("fleet", "./root")}))
    assert Repository(tree, "/root/", Inputs()).root.id.name == "fleet"
