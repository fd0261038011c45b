import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf


def test_markers_follow_their_cell_type():
    mixtures = bf.datasets.simulate_mixtures(seed=3)
    np.testing.assert_allclose(mixtures.proportions.sum(axis=1), 1)
    means = pd.DataFrame({name: mixtures.expression.loc[genes].mean() for name, genes in mixtures.gene_sets.items()})
    assert means.corrwith(mixtures.proportions, method="spearman", drop=True).min() > 0.8
    assert mixtures.expression.equals(bf.datasets.simulate_mixtures(seed=3).expression)


def test_pathways_are_planted_from_the_given_sets_under_unit_noise():
    genes = [f"g{index}" for index in range(300)]
    sets = {"small": genes[:5], "first": [*genes[:40], "unmeasured"], "second": genes[30:90]}
    planted = bf.datasets.simulate_pathways(300, genes, sets, planted=2, active=1)
    for name in ("first", "second"):
        assert set(planted.loadings.index[planted.loadings[name] > 0]) == set(sets[name]) - {"unmeasured"}
    assert (planted.expression - planted.loadings @ planted.scores.T).to_numpy().std() == pytest.approx(1, abs=0.01)
    with pytest.raises(bf.InputError, match="Only 2 gene sets"):
        bf.datasets.simulate_pathways(10, genes, sets, planted=3)
