"""Which components the data support.

A component's evidence is the ELBO lost by removing it: a variational log Bayes factor. It errs low, so a
positive value is safe, and some real networks fall just short of zero. Those are told from noise by the
failed candidates of the search's last round, which show what noise scores on these very data.
"""

import numpy as np

from bayesfactor.sda.state import Posterior

FALSE_SHARE = 0.02  # noise components expected for each component with positive evidence
NULL_RANKS = np.arange(3, 9)  # the best two failures may well be real, so the tail is fitted to the next ones
TAIL_SCALE = 2.0  # of noise's evidence, at the cautious end of simulations; an exact Bayes factor's would be 1


def has_genes(posterior: Posterior) -> np.ndarray:
    """An emptied component scores just under zero, so below zero a component must also hold two genes."""
    return np.sum([(np.asarray(own.loadings.pip) > 0.5).sum(1) for own in posterior.views], axis=0) >= 2


def supported(posterior: Posterior, evidence: np.ndarray, cut: float) -> np.ndarray:
    alive, positive = np.asarray(posterior.alive) > 0, evidence > 1e-2
    return alive & (positive | ((evidence > cut) & has_genes(posterior) if cut < 0 else False))


def noise_cut(posterior: Posterior, evidence: np.ndarray) -> float:
    """The evidence that noise is expected to pass FALSE_SHARE times for each component that is beyond doubt.

    With no such component the cut stays at zero, so pure noise gives an empty fit.
    """
    certain = np.count_nonzero(supported(posterior, evidence, 0))
    failed = -np.sort(-evidence[(evidence < 0) & has_genes(posterior)])
    if certain == 0 or len(failed) < NULL_RANKS[-1]:
        return 0.0
    # In an exponential tail, the k-th largest value is linear in log k.
    anchor = np.mean(failed[NULL_RANKS - 1] + TAIL_SCALE * np.log(NULL_RANKS - 0.5))
    return min(float(anchor - TAIL_SCALE * np.log(min(FALSE_SHARE * certain, NULL_RANKS[0]))), 0.0)
