import pytest

from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import ReconcilerConfig, Ref, Scheduling, Source
from gitops.manifest.errors import GitopsError

WHOLE = """\
apiVersion: config.gitops/v1
kind: ReconcilerConfig
source:
  url: https://me:s3cret@git.example/fleet
  ref: {branch: prod}
  path: clusters/größe
scheduling:
  repeatInterval: 1d
  beginImmediately: false
logLevel: debug
"""


def load(text):
    return load_config(ConfigText(text.encode(), "config.yaml"))


@pytest.mark.parametrize("text", [WHOLE, "\ufeff---\r\n" + WHOLE.replace("\n", "\r\n") + "---\r\n"])
def test_reads_every_setting(text):
    assert load(text) == ReconcilerConfig(
        source=Source("https://me:s3cret@git.example/fleet", Ref(branch="prod"), "clusters/größe"),
        scheduling=Scheduling("1d", begin_immediately=False),
        log_level="debug",
    )


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "scheduling:\n"])
def test_absent_keys_take_their_defaults(text):
    config = load(text)
    assert (config.source, config.log_level) == (None, "info")
    assert (config.scheduling.repeat_seconds, config.scheduling.begin_immediately) == (60, True)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("repeatInterval", "repeatIntervall", 8, "did you mean 'repeatInterval'"),
        ("branch", "brnach", 5, "did you mean 'branch'"),
        ("logLevel", "loglevel", 10, "did you mean 'logLevel'"),
        ("debug", "loud", 10, "logLevel"),
        ("1d", "soon", 8, "scheduling.repeatInterval: not a duration"),
        ("1d", "60", 8, "write a number and a unit"),
        ("clusters/größe", "a/../../x", 6, "source.path: leaves the repository"),
        ("1d", "0s", 8, "at least 100ms"),
        ("false", "'false'", 9, "expected true or false"),
        ("gitops/v1", "gitops/v2\nnovelty: 1", 1, "apiVersion must be config.gitops/v1"),
        ("ReconcilerConfig", "ConfigMap", 2, "kind must be ReconcilerConfig"),
        ("  url", "  # url", 3, "url"),
        ("logLevel", "---\nlogLevel", 11, "one document"),
        ("logLevel", "source", 10, "twice"),
        ("/fleet", "/fleet: x", 4, ""),
        (WHOLE, "[]", 1, "expected a mapping"),
    ],
)
def test_errors_name_the_line_and_keep_the_secret(old, new, line, message):
    with pytest.raises(GitopsError) as caught:
        load(WHOLE.replace(old, new))
    assert str(caught.value).startswith(f"config.yaml:{line}: ")
    assert message in str(caught.value)
    assert "s3cret" not in str(caught.value)


def test_a_missing_or_huge_file(write_files):
    root = write_files({"huge.yaml": "#" * 2**21})
    for name, message in (("gone.yaml", "No such file"), ("huge.yaml", "larger than the limit")):
        with pytest.raises(GitopsError, match=message):
            ConfigText.from_file(str(root / name))


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ("{matchLabels: {team: 'a,b'}}", "not a valid label value"),
        ("{matchLabels: {'team!': a}}", "not a label's key"),
        ("{matchExpressions: [{key: team, operator: In, values: ['a,b']}]}", "not a valid label value"),
        ("{matchExpressions: [{key: team, operator: NotIn}]}", "NotIn needs values"),
        ("{matchExpressions: [{key: team, operator: Exists, values: [a]}]}", "Exists takes no values"),
    ],
)
def test_a_selector_that_kubernetes_refuses_is_not_misread(selector, cause):
    with pytest.raises(GitopsError, match=cause):
        load(f"filter: {{selectors: [{selector}]}}")
