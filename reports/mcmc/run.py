"""The Gibbs sampler's correctness, and variational fits against it. Parts: sampler, demo, planted, yeast."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayesfactor as bf
from bayesfactor.results.sda import SdaFit
from reports import planted
from reports.common import BAYESFACTOR, clock, markdown, timed

HERE = Path(__file__).parent


def sampler():
    from tests.sda import test_gibbs

    exact, sampled = test_gibbs.enumeration_test(chains=500_000, sweeps=50)
    print(f"Enumeration: the largest error over 8 patterns is {np.abs(exact - sampled).max():.4f}.")
    z, memory = test_gibbs.joint_test(replicates=40_000, sweeps=10)
    print(
        f"Joint distribution: {len(z)} statistics, largest |z| {np.abs(z).max():.2f}, sd of z {z.std():.2f}, "
        f"median correlation with the start {np.median(memory):.2f}."
    )


def spoilings(fit):
    """Copies of a fit in which C4 is wrong in one way."""

    def roll_genes(own):
        for name in ("pip", "loadings", "slab_mean"):
            own.parameters[name][:, 3] = np.roll(own.parameters[name][:, 3], 1)

    def drop_genes(own):
        for name in ("pip", "loadings"):
            own.parameters[name][::3, 3] = 0

    def shuffle_scores(own):
        scores = own.groups["components"]["scores"].to_numpy()
        scores[:, 3] = np.random.default_rng(0).permutation(scores[:, 3])

    def halve_spread(own):
        own.groups["components"]["score_sd"][:, 3] /= 2

    named = {
        "its loadings moved to other genes": roll_genes,
        "a third of its genes removed": drop_genes,
        "its scores shuffled": shuffle_scores,
        "its scores' sd halved": halve_spread,
    }
    for name, spoil in named.items():
        copy = SdaFit({key: group.copy(deep=True) for key, group in fit.groups.items()}, fit.metadata)
        spoil(copy)
        yield name, copy


def demo():
    with tempfile.TemporaryDirectory() as folder:
        timed([*BAYESFACTOR, "demo", "--out", Path(folder) / "demo"])
        for model in ("sda", "plier"):
            cost = timed([*BAYESFACTOR, "check", Path(folder) / "demo" / model, "--overwrite"])
            print(f"{model}: {cost.seconds:.0f} s, {cost.gigabytes:.1f} GB. {cost.output.splitlines()[0]}")
        check = bf.diagnostics.load_check(Path(folder) / "demo" / "sda")
        print(f"Largest R-hat {check.table['rhat'].max():.3f}, smallest ESS {check.table['ess'].min():.0f}.")
        rows = []
        for name, fit in spoilings(check.fit):
            verdicts = bf.check(fit).table["verdict"]
            rows.append((name, verdicts["C4"], (verdicts.drop("C4") == "agrees").sum()))
    print(markdown(pd.DataFrame(rows, columns=["C4 with", "verdict", "others that agree"])))


def describe(check, seconds):
    table, pips = check.table.query("verdict != 'not sampled'"), check.pips
    mixed = table[table["verdict"] != "inconclusive"]
    pips = pips[pips["component"].isin(mixed.index)]
    widths = {name: mixed[name].median() for name in ("score_width", "loading_width", "context_width")}
    counts = ", ".join(f"{count} {verdict}" for verdict, count in table["verdict"].value_counts().items())
    changes = {
        "genes": int(mixed["genes"].sum()),
        "cross 0.5": pips["changed"].sum(),
        "clearly": int(mixed["genes_changed"].sum()),
    }
    return {"verdicts": counts, "median R-hat": table["rhat"].median(), **changes, **widths, "seconds": round(seconds)}


def picture(checks, name):
    figure = Figure((3.2 * len(checks), 3.3), layout="constrained")
    for axes, (title, check) in zip(figure.subplots(1, len(checks)), checks.items(), strict=True):
        pips = check.pips.query("variational > 0.02 or sampled > 0.02")
        pips = pips.sample(min(len(pips), 8000), random_state=0)
        axes.plot(pips["variational"], pips["sampled"], ".", markersize=2, alpha=0.3)
        axes.set(title=title, xlabel="variational PIP", ylabel="sampled PIP", aspect=1)
    figure.savefig(HERE / f"{name}.png", dpi=70)


def compare(name, runs):
    checks = {title: clock(bf.check, fit, **options) for title, (fit, options) in runs.items()}
    print(markdown(pd.DataFrame([{"sampled": title, **describe(*own)} for title, own in checks.items()])))
    picture({title: own[0] for title, own in checks.items()}, name)
    return {title: own[0] for title, own in checks.items()}


def planted_cohort():
    generator = planted.generator()
    cohort = generator.plant(generator.SIZES["small"], 1001, 0.1)
    fit = bf.fit_sda(planted.tables(cohort))
    whole = {"components": "all", "sweeps": 8}
    ten = {"components": fit.summary().query("kind == 'sparse'").index[:10]}
    check = compare("planted", {"ten networks": (fit, ten), "the whole model": (fit, whole)})["the whole model"]
    sampled = check.pips.pivot(index="gene", columns="component", values="sampled").reindex_like(fit.pip)
    judged = {
        name: planted.judge(cohort, fit.scores, pip)[0]
        for name, pip in (("variational", fit.pip), ("sampled", sampled))
    }
    print(markdown(pd.DataFrame(judged).T.filter(regex="gene|FDR").rename_axis("PIPs").reset_index()))


def yeast():
    fit = bf.fit_sda(bf.datasets.yeast().expression)
    print(fit.headline())
    whole = {"components": "all", "chains": 2, "draws": 100, "sweeps": 8}
    checks = compare("yeast", {"ten networks": (fit, {}), "the whole model": (fit, whole)})
    table = checks["the whole model"].table
    print(
        table[["shift", "score_width", "loading_width"]].median().to_string(),
        checks["ten networks"].predictive["reason"].iloc[0],
    )


PARTS = {"sampler": sampler, "demo": demo, "planted": planted_cohort, "yeast": yeast}

if __name__ == "__main__":
    with bf.quiet():
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
