"""A quick run of what `overlays_compare` does for thousands of seeds."""

from collections import Counter

from tests.kustomize.overlays import generate
from tests.kustomize.overlays_compare import AGREEMENTS, compare, texts


def test_random_overlays_agree_with_kustomize(tool):
    verdicts = Counter()
    for seed in range(60):
        verdict, detail = compare(generate(seed), tool("kustomize"))
        assert verdict in AGREEMENTS, f"seed {seed}: {verdict}\n{detail}"
        verdicts[verdict] += 1
    assert verdicts["same bytes"] >= 45


def test_a_seed_always_gives_the_same_case():
    assert texts(generate(7)) == texts(generate(7)) != texts(generate(8))
