"""`sync.strictSubstitute`, changed while an instance runs."""

from tests.support.flux import unit
from tests.support.running import *  # noqa: F403
from tests.support.running import app, settings
from tests.support.waiting import eventually


def test_an_unset_variable_is_empty_once_the_settings_say_so(
    from_file, write_files, git_repo, namespace, app_value
):
    root = unit("flux-system", "./clusters/prod", postBuild={"substitute": {"SET": "a"}})
    git_repo.commit(app(namespace, "${SET}${UNSET}") | {"clusters/prod/root.yaml": root})
    text = settings(git_repo.url)
    running = from_file(text)
    eventually(lambda: "unset variables: UNSET" in str(running.entries()))
    assert app_value() == ""
    write_files({"config.yaml": text + "sync: {strictSubstitute: false}\n"})
    eventually(lambda: app_value() == "a")
