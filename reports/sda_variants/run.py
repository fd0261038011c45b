"""Four-way, linked and guided SDA beside their peers. Parts: four_way, linked, guided, blood."""

import sys
import tempfile
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import bayesfactor as bf
from bayesfactor.io.samples import assemble
from reports import planted
from reports.common import BAYESFACTOR, clock, markdown, timed

SEEDS = range(1001, 1006)


def _cosines(truth, fitted):
    """For each axis, each planted component's |cosine| with its match."""
    unit = [[own / np.linalg.norm(own, axis=0) for own in factors] for factors in (truth, fitted)]
    cosines = np.abs([a.T @ b for a, b in zip(*unit, strict=True)])
    found = np.zeros(cosines.shape[:2])
    rows, columns = linear_sum_assignment(-cosines.prod(0))
    found[:, rows] = cosines[:, rows, columns]
    return found


def four_way():
    from tensorly.decomposition import parafac

    rows = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = [rng.standard_normal((size, 8)) for size in (200, 500, 16, 3)]
        truth[1] *= rng.random((500, 8)) < 0.4
        array = np.einsum("nc,lc,tc,mc->nltm", *truth, optimize=True) + rng.normal(0, 10**0.5, (200, 500, 16, 3))
        person, tissue, time = np.array(list(product(range(200), range(16), range(3)))).T
        values = array.transpose(0, 2, 3, 1).reshape(-1, 500)
        data = assemble(values, range(len(values)), range(500), person, {"tissue": tissue, "time": time})
        results = {}
        for normalize in ("quantile", "standardize", "none"):
            fit, seconds = clock(bf.fit_sda, data, normalize=normalize)
            loadings = fit.loadings * fit.prepared["spread"].to_numpy()[:, None]
            axes = [fit.scores, loadings, fit.parameters["context1_mean"], fit.parameters["context2_mean"]]
            results[f"SDA, {normalize}"] = list(map(np.asarray, axes)), seconds
        # Every SDA fit centres each gene, so "centred" is the data that `--normalize none` fits.
        for name, own in {"centred": array - array.mean(0), "with its true zero": array}.items():
            with warnings.catch_warnings(action="ignore"):
                decomposition, seconds = clock(parafac, own, 8, n_iter_max=500, random_state=0)
            results[f"tensorly CP, {name}"] = decomposition.factors, seconds
        for method, (factors, seconds) in results.items():
            cosines = _cosines(truth, factors)
            figures = {"components": factors[0].shape[1], "recovered": (cosines.min(0) >= 0.95).sum()}
            rows.append(
                {
                    "method": method,
                    **figures,
                    "1 - mean cosine": 1 - cosines.mean(),
                    "1 - worst": 1 - cosines.min(),
                    "seconds": seconds,
                }
            )
    print(markdown(pd.DataFrame(rows).groupby("method", sort=False).mean().reset_index()))


def _standardised(views):
    return {name: table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0) for name, table in views.items()}


def linked():
    from sklearn.linear_model import LogisticRegression

    data, rows = bf.datasets.breast_cancer(), []
    fit = bf.fit_sda(views=data.views)
    shared, train = fit.scores.loc[data.samples.index, fit.summary()["shared"]], data.samples["split"] == "train"
    classifier = LogisticRegression().fit(shared[train], data.samples["subtype"][train])
    accuracy = classifier.score(shared[~train], data.samples["subtype"][~train])
    print(f"{shared.shape[1]} of {len(fit.components)} components are shared. Test subtypes: {accuracy:.2f} right.")

    protein = data.views["protein"]
    for hidden in np.array_split(np.random.default_rng(SEEDS[0]).permutation(protein.columns), 5):
        seen = protein.drop(columns=hidden)
        views = _standardised(data.views | {"protein": seen})
        truth = protein[hidden].sub(seen.mean(axis=1), axis=0).div(seen.std(axis=1), axis=0)
        fit, seconds = clock(bf.fit_sda, views=data.views | {"protein": seen})
        value = fit.view("protein").impute()["value"].to_pandas().T
        predictions = {"SDA, defaults": (value.sub(seen.mean(axis=1), axis=0).div(seen.std(axis=1), axis=0), seconds)}
        for factors in (15, 40):
            (scores, weights), seconds = clock(planted.mofa, views, factors)
            predictions[f"mofapy2, {factors} factors"] = weights["protein"] @ scores.T, seconds
        for method, (predicted, seconds) in predictions.items():
            explained = 1 - ((predicted[hidden] - truth) ** 2).to_numpy().sum() / (truth**2).to_numpy().sum()
            rows.append({"method": method, "held-out R2": explained, "seconds in Python": seconds})
    print(markdown(pd.DataFrame(rows).groupby("method", sort=False).mean().reset_index()))
    with tempfile.TemporaryDirectory() as folder:
        for name, table in _standardised(data.views).items():
            table.to_csv(f"{folder}/{name}.tsv", sep="\t")
        ours = timed(
            [
                *BAYESFACTOR,
                "sda",
                *(f"--view={name}={folder}/{name}.tsv" for name in data.views),
                "--out",
                f"{folder}/fit",
            ]
        )
        theirs = {
            k: timed(
                [sys.executable, "-m", "reports.planted", k, *(f"{folder}/{name}.tsv" for name in data.views)]
            ).seconds
            for k in (15, 40)
        }
    print(f"Whole command: {ours.seconds:.1f} s; mofapy2 by number of factors: {theirs}")


def _sets(cohort, rng):
    """70% of each network and as many wrong genes, among 1,000 decoys of similar sizes."""
    genes, sets = np.arange(cohort.loadings.shape[1]), {}
    for index, member in enumerate(cohort.loadings[: cohort.networks] != 0):
        count = round(0.7 * member.sum())
        sets[f"network{index}"] = [*rng.choice(genes[member], count, False), *rng.choice(genes[~member], count, False)]
    sizes = np.exp(rng.uniform(np.log(14), np.log(280), 1000)).astype(int)
    return sets | {f"decoy{index}": rng.choice(genes, size, False) for index, size in enumerate(sizes)}


def guided():
    generator, rows = planted.generator(), []
    for seed in SEEDS:
        cohort, rng = generator.plant(generator.SIZES["small"], seed, 0.1), np.random.default_rng(seed)
        sets, shuffle = _sets(cohort, rng), rng.permutation(cohort.loadings.shape[1])
        for name, own in {
            "none": None,
            "informative": sets,
            "shuffled": {k: shuffle[v] for k, v in sets.items()},
        }.items():
            fit, seconds = clock(bf.fit_sda, planted.tables(cohort), gene_sets=own)
            links = fit.gene_sets
            counts = {
                "links": len(links),
                "to decoys": links["gene_set"].str.startswith("decoy").sum(),
                "FDR < 0.05": (links["fdr"] < 0.05).sum(),
            }
            counts["and AUC > 0.7"] = ((links["fdr"] < 0.05) & (links["auc"] > 0.7)).sum()
            rows.append(
                {"gene sets": name, **planted.judge(cohort, fit.scores, fit.pip)[0], **counts, "seconds": seconds}
            )
    print(markdown(pd.DataFrame(rows).groupby("gene sets", sort=False).mean().reset_index()))


def blood():
    data, rows = bf.datasets.whole_blood(), []
    fits = {
        "PLIER": bf.fit_plier(data.expression, data.gene_sets),
        "SDA": bf.fit_sda(data.expression),
        "guided SDA": bf.fit_sda(data.expression, gene_sets=data.gene_sets),
    }
    for method, fit in fits.items():
        both = pd.concat([data.proportions, fit.scores], axis=1, join="inner").corr("spearman")
        r = both.loc[data.proportions.columns, fit.components]
        best = (r if method == "PLIER" else r.abs()).max(axis=1)  # an SDA component has no sign of its own
        rows.append({"method": method, "components": len(fit.components), **best.round(2), "mean": best.mean()})
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    with bf.quiet():
        for part in sys.argv[1:] or ["four_way", "linked", "guided", "blood"]:
            {"four_way": four_way, "linked": linked, "guided": guided, "blood": blood}[part]()
