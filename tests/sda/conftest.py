import jax
import numpy as np
import pytest
from scipy import sparse

import bayesfactor as bf
from bayesfactor.results.sda_groups import to_samples
from bayesfactor.sda import components, guidance, tensor
from bayesfactor.sda.step import step

SMALL = {"networks": 2, "confounders": 0, "network_sizes": (6, 10), "effect": 2.5, "missing": 0.2}


class Tiny:
    """A small float64 problem, a few iterations from a start near its truth. It has no padding."""

    def __init__(self, variant):
        tissues, times = {"matrix": (1, ()), "four-way": (2, (0, 1, 2))}.get(variant, (3, ()))
        cohorts = [bf.datasets.simulate_cohort(30, 32, tissues, times=times, seed=3, **SMALL)]
        if variant == "linked":
            cohorts.append(bf.datasets.simulate_cohort(30, 16, 2, scores=cohorts[0].scores.iloc[:24], seed=4, **SMALL))
        data = [cohort.expression.astype(float) for cohort in cohorts]
        if variant == "matrix":
            data[0] = data[0].drop_vars("context1")
        if variant == "tissues":
            data[0].values[data[0]["context1"] == "tissue2", 5] = np.nan  # a gene that one tissue lacks
        self.tensor = tensor.layout([to_samples(own, cohorts[0].scores.index) for own in data], 30, 0.5).load()
        self.views = {f"view{index}": view for index, view in enumerate(self.tensor.views)}
        self.membership = None
        if variant == "guided":
            self.membership = sparse.csr_array(np.vstack([cohorts[0].loadings.T != 0, np.arange(32) % 2]).astype(float))
        host = jax.device_get(self.tensor.views)
        seeds = components.Seeds(
            cohorts[0].scores.to_numpy().T, tuple(own.context_scores.to_numpy().T for own in cohorts)
        )
        self.start = self.posterior = components.from_seeds(host, seeds, 3 * (variant == "guided"))
        for _ in range(6):
            self.posterior = step(self.tensor, self.posterior)[0]
        assert all((own.loadings.pip.sum(1) > 2).all() for own in self.posterior.views)
        if variant == "guided":
            own = guidance.update_weights(host[0], jax.device_get(self.posterior.views[0]), self.membership)
            assert own.set_weights.any()
            self.posterior = jax.device_get(self.posterior)._replace(views=(own,))


@pytest.fixture(scope="module", params=["matrix", "tissues", "four-way", "linked", "guided"])
def tiny(request):
    with jax.enable_x64():
        yield Tiny(request.param)
