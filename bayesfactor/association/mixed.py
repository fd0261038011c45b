"""The linear mixed model, for many phenotypes and predictors at once. Without a kinship it is plain regression.

    y = X a + g b + u + e,    u ~ N(0, ratio s^2 K),    e ~ N(0, s^2 I)

Let U hold the eigenvectors of K within the space orthogonal to the covariates X, with eigenvalues d. Then U'y has
independent entries of precision w = 1 / (1 + ratio d), the covariates have gone, and its likelihood is the restricted
one. With z = U'g and v = U'y, a test needs only three sums:

    gg = sum w z^2      gy = sum w z v      yy = sum w v^2      b = gy / gg      r = gy / sqrt(gg yy)

The ratios lie on a grid, so that phenotypes share their gg. The tests that matter are refitted off the grid.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

STEP = 0.2
LOG_RATIOS = np.arange(-58, 59) * STEP  # about 1e-5 to 1e5
COLLINEAR = 1e-4  # a predictor with less of its variance left by the covariates cannot be tested
REFIT_ROWS = 512


class Space(NamedTuple):
    """What the phenotypes of the same samples share."""

    covariates: np.ndarray  # samples x covariates, orthonormal
    vectors: np.ndarray | None  # U', with a kinship
    values: np.ndarray | None  # d, with a mean of one

    @property
    def df(self) -> int:
        return len(self.covariates) - self.covariates.shape[1] - 1


class Model(NamedTuple):
    df: int
    basis: np.ndarray  # rows that map g to z, or to X'g without a kinship
    targets: np.ndarray  # rows that map z, or g without a kinship, to each phenotype's gy / sqrt(yy)
    weights: np.ndarray | None  # w, for each ratio in use
    ratio_of: np.ndarray  # each phenotype's row of `weights`
    size: np.ndarray  # each phenotype's sqrt(yy)
    rotated: np.ndarray | None  # each phenotype's v
    values: np.ndarray | None  # d
    heritability: np.ndarray


class Tests(NamedTuple):
    r: np.ndarray  # phenotypes x predictors
    length: np.ndarray  # ratios x predictors: sqrt(gg)
    rotated: np.ndarray  # z, a column for each predictor
    testable: np.ndarray


def orthonormal(covariates: np.ndarray) -> np.ndarray:
    vectors, sizes, _ = np.linalg.svd(covariates, full_matrices=False)
    return vectors[:, sizes > 1e-7 * sizes[0]]


def decompose(covariates: np.ndarray, kinship: np.ndarray | None) -> Space:
    basis = orthonormal(covariates)
    if kinship is None:
        return Space(basis, None, None)
    # Project the covariates out, and push their directions below every other eigenvalue.
    kinship = kinship.astype(float)
    overlap = kinship @ basis
    shift = basis.T @ overlap - (1 + np.linalg.norm(kinship)) * np.eye(basis.shape[1])
    half = overlap - basis @ shift / 2
    values, vectors = np.linalg.eigh(kinship - half @ basis.T - basis @ half.T)
    values = np.maximum(values[basis.shape[1] :], 0)
    return Space(basis, vectors[:, basis.shape[1] :].T, values / max(values.mean(), 1e-9))


def _weights(log_ratios: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(log_ratios)[:, None] * values)


def _peak(likelihood: np.ndarray) -> np.ndarray:
    """The log ratio at which each row is highest, by a parabola through the best three grid points."""
    rows, best = np.arange(len(likelihood)), likelihood.argmax(1).clip(1, len(LOG_RATIOS) - 2)
    before, at, after = (likelihood[rows, best + side] for side in (-1, 0, 1))
    return LOG_RATIOS[best] + STEP * np.clip((after - before) / np.maximum(4 * at - 2 * (before + after), 1e-12), -1, 1)


def fit_null(space: Space, phenotypes: np.ndarray) -> Model:
    """Fit each row of `phenotypes` with no predictor, by restricted maximum likelihood."""
    count = len(phenotypes)
    if space.vectors is None or space.values is None:
        residuals = phenotypes - phenotypes @ space.covariates @ space.covariates.T
        size = np.linalg.norm(residuals, axis=1)
        basis, targets = space.covariates.T.astype(np.float32), (residuals / size[:, None]).astype(np.float32)
        return Model(space.df, basis, targets, None, np.zeros(count, int), size, None, None, np.full(count, np.nan))
    rotated, grid = phenotypes @ space.vectors.T, _weights(LOG_RATIOS, space.values)
    likelihood = np.log(grid).sum(1) - (space.df + 1) * np.log(rotated**2 @ grid.T)
    used, ratio_of = np.unique(likelihood.argmax(1), return_inverse=True)
    weighted = grid[used][ratio_of] * rotated
    size = np.sqrt(np.vecdot(weighted, rotated))
    basis, targets = np.ascontiguousarray(space.vectors, np.float32), (weighted / size[:, None]).astype(np.float32)
    weights, heritability = grid[used].astype(np.float32), special.expit(_peak(likelihood))
    return Model(space.df, basis, targets, weights, ratio_of, size, rotated, space.values, heritability)


def subset(model: Model, phenotypes: np.ndarray) -> Model:
    fields = ("targets", "ratio_of", "size", "rotated", "heritability")
    return model._replace(**{name: own[phenotypes] for name in fields if (own := getattr(model, name)) is not None})


def correlate(model: Model, predictors: np.ndarray, squares: np.ndarray) -> Tests:
    """Test each float32 row of `predictors`, whose sums of squares are given, at each phenotype's null ratio."""
    rotated = model.basis @ predictors.T
    r = model.targets @ (predictors.T if model.weights is None else rotated)
    energy = np.square(rotated)
    seen = np.ones(len(energy), np.float32) @ energy
    left = squares - seen if model.weights is None else seen
    testable = left > COLLINEAR * squares
    length = np.sqrt(np.where(testable, left[None] if model.weights is None else model.weights @ energy, np.inf))
    r /= length[model.ratio_of]
    return Tests(r, length, rotated, testable)


def effects(
    model: Model, tests: Tests, phenotype: np.ndarray, predictor: np.ndarray, refit: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The beta, se and Wald p-value of some pairs. Those marked `refit` get a ratio of their own, as in GEMMA."""
    r = tests.r[phenotype, predictor].astype(float)
    scale = model.size[phenotype] / tests.length[model.ratio_of[phenotype], predictor]
    if model.rotated is not None and model.values is not None:
        chosen = np.flatnonzero(refit)
        for start in range(0, len(chosen), REFIT_ROWS):
            own = chosen[start : start + REFIT_ROWS]
            z = tests.rotated[:, predictor[own]].T.astype(float)
            r[own], scale[own] = _refit(z, model.rotated[phenotype[own]], model.values)
    return r * scale, scale * np.sqrt(np.maximum(1 - r**2, 1e-7) / model.df), p_value(r, model.df)


def _refit(z: np.ndarray, v: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grid, terms = _weights(LOG_RATIOS, values), (z * z, z * v, v * v)
    gg, gy, yy = (term @ grid.T for term in terms)
    residual = np.maximum(yy - gy**2 / gg, 1e-12 * yy)
    weights = _weights(_peak(np.log(grid).sum(1) - np.log(gg) - (len(values) - 1) * np.log(residual)), values)
    gg, gy, yy = (np.vecdot(term, weights) for term in terms)
    return gy / np.sqrt(gg * yy), np.sqrt(yy / gg)


def p_value(r: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    """Two-sided, of a partial correlation. It stops at 1e-300, so that its logarithm can be drawn."""
    return np.maximum(special.betainc(df / 2, 0.5, np.maximum(1 - np.square(r, dtype=float), 0)), 1e-300)


def critical_r(p: float, df: int) -> float:
    return float(np.sqrt(1 - special.betaincinv(df / 2, 0.5, p)))


def test_each(model: Model, predictors: np.ndarray) -> np.ndarray:
    """Beta, se and p (first axis) of every phenotype on every predictor, each refitted. NaN where untestable."""
    spread = np.where(np.ptp(predictors, axis=1) > 0, predictors.std(1), np.inf)
    centred = ((predictors - predictors.mean(1, keepdims=True)) / spread[:, None]).astype(np.float32)
    tests = correlate(model, centred, np.vecdot(centred, centred))
    results = np.full((3, *tests.r.shape), np.nan)
    phenotype, predictor = np.nonzero(np.broadcast_to(tests.testable, tests.r.shape))
    results[:, phenotype, predictor] = effects(model, tests, phenotype, predictor, np.ones(len(phenotype), bool))
    results[:2] /= spread
    return results


def test_together(space: Space, model: Model, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The F test of all the predictors at the null ratio: each phenotype's R2, adjusted R2 and p."""
    vectors, sizes, _ = np.linalg.svd((predictors - predictors @ space.covariates @ space.covariates.T).T, False)
    free = vectors[:, sizes > 1e-6]
    count, left = free.shape[1], model.df + 1 - free.shape[1]
    if count == 0 or left < 1:
        return (np.full(len(model.size), np.nan),) * 3
    z = free if space.vectors is None else space.vectors @ free
    gy, explained = model.targets @ z, np.empty(len(model.size))
    for ratio in np.unique(model.ratio_of):
        own, gg = model.ratio_of == ratio, z.T @ (z if model.weights is None else model.weights[ratio][:, None] * z)
        explained[own] = np.minimum(np.vecdot(gy[own], np.linalg.solve(gg, gy[own].T).T), 1)
    return explained, 1 - (1 - explained) * (model.df + 1) / left, special.betainc(left / 2, count / 2, 1 - explained)
