"""A quick run of what `overlays_compare` does for thousands of seeds."""

from collections import Counter

import pytest

from tests.kustomize import overlays_scalars
from tests.kustomize.overlays import generate
from tests.kustomize.overlays_compare import AGREEMENTS, compare, texts


@pytest.mark.parametrize("generate", [generate, overlays_scalars.generate], ids=["overlays", "scalars"])
def test_random_overlays_agree_with_kustomize(tool, generate):
    verdicts = Counter()
    for seed in range(60):
        verdict, detail = compare(generate(seed), tool("kustomize"))
        assert verdict in AGREEMENTS, f"seed {seed}: {verdict}\n{detail}"
        verdicts[verdict] += 1
    assert verdicts["same bytes"] >= 45


def test_a_seed_always_gives_the_same_case():
    assert texts(generate(7)) == texts(generate(7)) != texts(generate(8))
