import numpy as np

from bayesfactor.fitting.consensus import cluster


def test_clusters_recover_shuffled_and_flipped_components():
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((30, 200))
    orders, signs = [rng.permutation(30)[: 30 - run] for run in range(5)], rng.choice([-1, 1], (5, 30))
    runs = [
        (signs[run, :, None] * truth + 0.3 * rng.standard_normal(truth.shape))[order]
        for run, order in enumerate(orders)
    ]
    clusters = cluster(runs)
    assert len(clusters) == 30
    for own in clusters:
        (planted,) = {orders[run][member] for run, member in zip(own.runs, own.members, strict=True)}
        assert len(own.runs) == sum(planted in order for order in orders)
        assert len(set(own.signs * signs[own.runs, planted])) == 1


def test_a_run_counts_once_and_its_correlated_components_stay_apart():
    rng = np.random.default_rng(1)
    pair = rng.standard_normal(500) + 0.5 * rng.standard_normal((2, 500))
    clusters = cluster([pair + 0.05 * rng.standard_normal(pair.shape) for _ in range(3)])
    assert sorted((list(own.runs), list(own.members)) for own in clusters) == [
        ([0, 1, 2], [0] * 3),
        ([0, 1, 2], [1] * 3),
    ]
    assert cluster([np.zeros((0, 5))] * 2) == []
