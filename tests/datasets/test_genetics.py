import numpy as np
import pytest

import bayesfactor as bf


@pytest.mark.parametrize(("identical", "expected"), [(0, 0.5), (1, 1)])
def test_twins_are_as_related_as_they_should_be(identical, expected):
    dosages = bf.datasets.simulate_genotypes(200, 2000, 20, family_size=2, identical=identical).dosages
    kinship = np.corrcoef(dosages.sub(dosages.mean(axis=1), axis=0).T)
    assert kinship.diagonal(1)[::2].mean() == pytest.approx(expected, abs=0.04)
    assert abs(kinship.diagonal(2).mean()) < 0.02


def test_neighbours_are_linked_and_cohorts_share_their_variants():
    first, second = (bf.datasets.simulate_genotypes(300, 200, 2, seed=seed) for seed in (0, 1))
    assert first.variants.equals(second.variants) and not first.dosages.equals(second.dosages)
    linkage = np.corrcoef(first.dosages)
    assert np.median(linkage.diagonal(1)) > 0.7 and abs(linkage.diagonal(50).mean()) < 0.05


def test_a_causal_variant_explains_its_share():
    panel = bf.datasets.simulate_genotypes(2000, 100, 2)
    scores, causal = bf.datasets.simulate_scores(panel, 3, causal=1, explained=0.25)
    assert scores["network1"].corr(panel.dosages.loc[causal["network1"]]) == pytest.approx(0.5, abs=0.05)
