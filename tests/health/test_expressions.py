from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.health.expressions import MAX_EXPRESSION_LENGTH, Expressions, is_met
from gitops.health.status import State
from gitops.manifest.errors import GitopsError

BODY = {
    "kind": "Widget",
    "metadata": {"generation": 3, "labels": {"app/version": "1.2", "ort": "Köln"}},
    "data": {"token": "hunter2(", "greeting": "aGk="},
    "status": {
        "observedGeneration": 3,
        "conditions": [{"type": "Ready", "status": "True", "observedGeneration": 3}, {"type": "Other"}],
        "ceph": {"health": "HEALTH_WARN"},
        "ratio": 1.0,
        "huge": 10**20,
        "nothing": None,
        "items": list(range(200)),
    },
}


@pytest.mark.parametrize(
    "text",
    [
        "status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')",
        "status.conditions.exists(c, c.observedGeneration == metadata.generation && c.type == 'Ready')",
        "status.conditions.exists_one(c, has(c.status))",
        "status.conditions.map(c, c.type).join(',') == 'Ready,Other'",
        "status.ceph.health in ['HEALTH_OK', 'HEALTH_WARN']",
        "has(status.ceph) &&\r\n !has(status.absent) // why\n",
        "status.absent == 1 || kind == 'Widget'",
        "status.?absent.deeper.orValue('none') == 'none'",
        "!metadata.labels[?'absent'].hasValue()",
        "status.ceph.health.lowerAscii().split('_')[1].matches('^w')",
        "'%s!'.format([kind]).replace('!', '') == kind",
        "metadata.labels.ort.size() == 4 && metadata.labels.ort == 'Köln'",
        "sets.contains(status.items, [1, 2])",
        "string(base64.decode(data.greeting)) == 'hi'",
        "status.ratio == 1 && status.huge > 1 && status.nothing == null",
        "timestamp('2024-01-01T00:00:00Z') + duration('1h') > timestamp('2024-01-01T00:30:00Z')",
    ],
)
def test_the_language_that_flux_offers(text):
    assert Expressions(current=text).assess(BODY).state == State.CURRENT
    assert Expressions(current=f"!({text})").assess(BODY).message == "the expression `current` is false"


@pytest.mark.parametrize(
    ("in_progress", "failed", "current", "state"),
    [
        ("true", "true", "true", State.IN_PROGRESS),
        ("false", "true", "true", State.FAILED),
        ("false", "false", "true", State.CURRENT),
        ("", "", "false", State.IN_PROGRESS),
        ("", "status.absent", "true", State.IN_PROGRESS),
        ("", "true", "status.absent", State.FAILED),
    ],
)
def test_the_first_true_expression_decides(in_progress, failed, current, state):
    assert Expressions(current=current, failed=failed, in_progress=in_progress).assess(BODY).state == state


@pytest.mark.parametrize(("observed", "state"), [(2, State.IN_PROGRESS), ("a1b2", State.FAILED)])
def test_only_a_numbered_generation_can_be_outdated(observed, state):
    body = BODY | {"status": {"observedGeneration": observed}}
    assert Expressions(current="true", failed="true").assess(body).state == state


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("spec.ready", "reads `spec`, which is not set"),
        ("status.phase == 'Up'", "reads `phase`, which is not set"),
        ("metadata.labels[data.token] == ''", "reads a field, which is not set"),
        ("status.conditions[5].type == ''", "reads a field, which is not set"),
        ("data.token", "gives neither true nor false"),
        ("kind.matches(data.token)", "has an invalid regular expression"),
        ("int(data.token) == 1", "converts a value"),
        ("data.token.nope()", "calls a function that is unknown"),
        ("timestamp(data.token) > timestamp(0)", ""),
        ("status.items.all(a, status.items.all(b, a + b >= 0))", "visits too many list items"),
    ],
)
def test_what_cannot_be_evaluated_waits_and_quotes_no_value(text, cause):
    health = Expressions(current=text).assess(BODY)
    assert health.state == State.IN_PROGRESS
    assert health.message.startswith(f"the expression `current` {cause}")
    assert "hunter2" not in health.message


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"current": " "}, "`current` is empty"),
        ({"current": "a 'hunter2'"}, "`current` is not valid CEL (line 1, column 3)"),
        ({"failed": "a =="}, "`failed` is not valid CEL"),
        ({"failed": "'\ud800'"}, "`failed` is not valid CEL"),
        ({"in_progress": "has(status)"}, "`inProgress` gives has() something other than a field"),
        ({"current": "[" * 5000 + "]" * 5000}, "`current` is nested too deeply"),
        ({"current": "a" * (MAX_EXPRESSION_LENGTH + 1)}, "`current` is longer than"),
    ],
)
def test_a_bad_expression_is_refused_by_name(given, cause):
    with pytest.raises(GitopsError) as raised:
        Expressions(**{"current": "true", **given})
    assert cause in raised.value.cause
    assert "hunter2" not in str(raised.value)


def test_an_expression_that_never_ends_is_stopped_and_the_next_one_works():
    tree = "[1]" + ".map(a, [a, a, a, a, a, a, a, a])" * 14
    with pytest.raises(GitopsError, match="too much time or memory"):
        is_met(f"{tree} == {tree}", own={}, dependency={})
    assert is_met("true", own={}, dependency={})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dep.metadata.labels['app/version'] == self.version", True),
        ("dep.metadata.generation == dep.status.observedGeneration", True),
        ("dep.kind == self.version", False),
        ("dep.status.lastAppliedRevision == 'main'", False),
    ],
)
def test_ready_expression(text, expected):
    assert is_met(text, own={"version": "1.2"}, dependency=BODY) is expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [("dep.kind", "neither true nor false"), ("deps.kind == ''", "unknown name"), ("dep.", "not valid CEL")],
)
def test_a_bad_ready_expression_is_an_error(text, cause):
    with pytest.raises(GitopsError, match=f"`readyExpr` .*{cause}"):
        is_met(text, own={}, dependency=BODY)


def test_each_thread_gets_its_own_answer():
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: is_met("self.n % 3 == 0", own={"n": n}, dependency=BODY), range(100))
    assert list(answers) == [n % 3 == 0 for n in range(100)]
