"""The report's words: what was found, what needs care, and the methods."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.fitting.loop import Stop
from bayesfactor.plots import selection
from bayesfactor.plots.contents import Contents
from bayesfactor.plots.labels import format_p
from bayesfactor.report.sections import FDR, significant
from bayesfactor.results.fit import Fit
from bayesfactor.results.links import CONFIDENT_AUC, CONFIDENT_FDR

INFLATED = 1.2
STABLE = 0.8
FEW_INDIVIDUALS = 20  # below which one of them may hold half of a score's variance by chance
CITATIONS = {
    "sda": "Hore V, Viñuela A, Buil A, Knight J, McCarthy MI, Small K, Marchini J (2016). Tensor decomposition for "
    "multiple-tissue gene expression experiments. Nature Genetics 48:1094-1100.",
    "plier": "Mao W, Zaslavsky E, Hartmann BM, Sealfon SC, Chikina M (2019). Pathway-level information extractor "
    "(PLIER) for gene expression data. Nature Methods 16:607-610.",
}
NORMALISED = {"quantile": "quantile-normalised", "standardize": "standardised", "none": "centred"}
KINSHIPS = {
    "auto": "a linear mixed model with a kinship matrix computed from the genotypes",
    "genome": "a linear mixed model with a whole-genome kinship matrix",
    "supplied": "a linear mixed model with a supplied kinship matrix",
    "none": "linear regression",
}


class Statement(NamedTuple):
    text: str
    components: tuple[str, ...] = ()  # the page links to them after the text


def _about(text: str, components: pd.Series | pd.Index) -> Iterator[Statement]:
    """A statement, if there is any component to make it of."""
    if names := tuple(dict.fromkeys(components)):
        yield Statement(text, names)


def found(contents: Contents, table: pd.DataFrame) -> Iterator[Statement]:
    """`table` is `sections.overview`."""
    fit, scan = contents.fit, contents.scan
    yield Statement(fit.headline())
    if "active_in" in table and len(table):
        active = selection.activity_table(selection.as_sda(fit, "contexts")).sum()
        word = selection.context_name(fit).replace(" / ", "-")
        yield Statement(f"Active in a single {word}: {(active == 1).sum()}. Active in several: {(active > 1).sum()}.")
    linked = table["confident_gene_set"].dropna()
    yield from _about(f"With a gene set that held-out genes confirm ({len(linked)})", linked.index)
    if scan:
        yield Statement(scan.headline())
        loci = scan.loci
        if "kind" in loci:
            loci = loci[loci["kind"] == "trans"]
        for row in loci.head(3).itertuples():
            place = "" if pd.isna(row.pos) else f"chromosome {row.chrom}, {row.pos:,}; "
            kind = "A trans locus" if "kind" in loci else "A locus"
            yield Statement(f"{kind} at {row.variant} ({place}p = {format_p(row.p)})", (row.component,))
    if contents.enrichment is not None:
        enriched = significant(contents.enrichment)["component"].unique()
        yield Statement(f"More enriched for a gene set than random networks are ({len(enriched)})", tuple(enriched))
    for trait, own in list(significant(contents.traits).groupby("trait", sort=False))[:5]:
        yield from _about(f"Associated with {trait} at an FDR of {FDR:.0%}", own["component"])
    if contents.check:
        yield Statement(f"The fit was checked. {contents.check.headline()}")


def cautions(contents: Contents, summary: pd.DataFrame) -> Iterator[Statement]:
    """Those that name components are repeated in their sections."""
    fit, scan, check, names = contents.fit, contents.scan, contents.check, summary.index
    if fit.stop_reason is not Stop.CONVERGED:
        yield Statement(fit.stop_reason.message)
    if fit.model == "sda" and len(names) == fit.settings.get("components") and not fit.metadata.get("imported"):
        yield Statement(f"The fit filled its capacity of {len(names)} components, so the data may support more.")
    if contents.traits is not None:
        driven = contents.traits[contents.traits["flagged"].astype(bool)]
        for trait, own in driven.groupby("trait", sort=False):
            yield from _about(f"Driven by a technical variable ({trait})", own["component"])
    if check:
        meanings = {
            "disagrees": "MCMC disagrees with the fit",
            "overconfident": "MCMC finds the fit's intervals too narrow",
            "inconclusive": "The chains did not mix, so the check is inconclusive",
            "unstable": "Unstable when the samples are drawn again",
        }
        for verdict, meaning in meanings.items():
            yield from _about(meaning, check.table.index[check.table["verdict"] == verdict])
    if "tentative" in summary:
        yield from _about("Tentative, with a log Bayes factor of 0 or less", names[summary["tentative"]])
    yield from _about(f"Found in under {STABLE:.0%} of the runs", names[summary["stability"] < STABLE])
    if len(fit.scores) >= FEW_INDIVIDUALS:
        squares = (fit.scores - fit.scores.mean()) ** 2
        yield from _about("One individual holds over half of the variance", names[squares.max() > squares.sum() / 2])
    if scan and not scan.settings["only"]:
        yield from _about(f"Genomic inflation is above {INFLATED}", scan.components[scan.inflation > INFLATED])
    if "kind" in summary:
        dense = names[summary["kind"] == "dense"]
        yield from _about("Dense, which can mean a confounder or a broad response, not one network", dense)
    if fit.model == "plier" and "links" in fit.groups:
        yield from _about("With no confident gene set, so not to be named after one", names[~summary["confident"]])


def next_steps(contents: Contents) -> Iterator[tuple[str, str]]:
    """What has not been asked of this fit yet, each with the command that would."""
    if len(contents.fit.components) and not contents.fit.metadata.get("imported"):
        if contents.fit.settings.get("runs", 1) == 1:
            yield "This is a single run. To see which components recur, fit with", "--runs 10"
        if contents.check is None:
            yield "Its uncertainty has not been checked. Run", "bayesfactor check"


def _data_sentence(fit: Fit) -> str:
    sizes = {name: fit.view(name).parameters.sizes for name in fit.views}
    features = " and ".join(
        f"{own['gene']:,} {'genes' if len(sizes) == 1 else f'features of {name}'}"
        + (f" in {own['context']} contexts" if own.get("context", 1) > 1 else "")
        for name, own in sizes.items()
    )
    data: list[Any] = [fit.groups.get(f"data.{name}", {}) for name in fit.views]
    steps = ["put on a log scale"] * any(np.any(own.get("is_counts", 0)) for own in data)
    steps.append(NORMALISED[fit.settings["normalize"]])
    terms = dict.fromkeys(term for own in data if "term" in own for term in own["term"].to_numpy())
    covariates = f", and these covariates were regressed out: {', '.join(terms)}" if terms else ""
    who = "individuals" if fit.model == "sda" else "samples"
    return f"Data on {features}, from {len(fit.scores):,} {who}, were {' and '.join(steps)}{covariates}."


def _model_sentences(fit: Fit) -> Iterator[str]:
    settings, software = fit.settings, f"bayesfactor {fit.metadata['versions']['bayesfactor']}"
    if fit.metadata.get("imported"):
        yield f"The {fit.model.upper()} fit was made by another program and imported with {software}."
        return
    yield _data_sentence(fit)
    if fit.model == "sda":
        yield (
            f"They were decomposed by sparse decomposition of arrays (SDA; Hore et al. 2016), fitted by variational "
            f"Bayes in {software} with a capacity of {settings['components']} components, a prior inclusion "
            f"probability of at most {settings['inclusion_cap']:g} and the seed {settings['seed']}."
        )
        if settings["runs"] > 1:
            yield f"Components found in at least {settings['min_runs']} of {settings['runs']} runs were averaged."
        yield "A component's network is its genes with a posterior inclusion probability (PIP) above 0.5."
    else:
        penalties = ", ".join(f"λ{number} = {settings[f'l{number}']:.3g}" for number in (1, 2, 3))
        yield (
            f"They were factorised by PLIER (Mao et al. 2019) in {software}, with {settings['components']} latent "
            f"variables, {penalties} and the seed {settings['seed']}."
        )
    if "sets" in fit.groups:
        yield f"The loadings were guided by {fit.groups['sets'].sizes['gene_set']:,} gene sets."
        if fit.gene_sets["auc"].notna().any():
            yield (
                "Links to gene sets were tested on held-out genes, as in Mao et al. (2019), and called confident at "
                f"AUC > {CONFIDENT_AUC} and FDR < {CONFIDENT_FDR}."
            )


def methods(contents: Contents) -> str:
    sentences, scan = list(_model_sentences(contents.fit)), contents.scan
    if scan:
        settings = scan.settings
        test = "Spearman's rank correlation" if settings["test"] == "spearman" else KINSHIPS[settings["kinship"]]
        scores = (
            "Rank-normalised scores" if (settings["test"], settings["normalize"]) == ("linear", "rank") else "Scores"
        )
        adjusted = f", adjusting for {', '.join(scan.covariates)}" if scan.covariates.shape[1] else ""
        rule = "" if settings["locus_p"] else f", Bonferroni's threshold at 5% for {scan.tests:,} tests"
        sentences.append(
            f"{scores} were tested against {scan.metadata['variants']:,} variants with a minor allele frequency of at "
            f"least {settings['min_maf']:g} by {test}{adjusted}. Loci were called at "
            f"p ≤ {format_p(scan.thresholds['locus'])}{rule}."
        )
    if contents.enrichment is not None:
        sentences.append(
            "Networks were tested for enrichment against the measured genes by Fisher's exact test, with a threshold "
            "set by random networks."
        )
    if contents.traits is not None:
        sentences.append("Scores were tested against traits, with Benjamini and Hochberg's control of the FDR.")
    if contents.check:
        how = "against Gibbs sampling of the same model" if contents.check.model == "sda" else "by a bootstrap"
        sentences.append(f"The fit was checked {how}, and by its residuals.")
    return " ".join(sentences)


def citations(fit: Fit) -> list[str]:
    return [
        text for model, text in CITATIONS.items() if model == fit.model or (model == "plier" and "sets" in fit.groups)
    ]
