"""Fits to draw. Most are the demo's, changed by hand, since each real fit costs a compilation."""

import tempfile
from functools import cache

import numpy as np
import pandas as pd

import bayesfactor as bf
from bayesfactor.demo import run_demo
from bayesfactor.diagnostics.result import Check
from bayesfactor.plots.contents import Contents

HOSTILE = [
    "<script>window.hacked=1</script>",
    r"$\frac{$",
    '"><img src=x onerror="window.hacked=1">',
    "_$x$ & {{ 7*7 }}",
]
LONG = "REACTOME_RESPIRATORY_ELECTRON_TRANSPORT_ATP_SYNTHESIS_BY_CHEMIOSMOTIC_COUPLING_AND_HEAT_PRODUCTION_"


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


@cache
def demo_folder():
    """Do not change it."""
    with bf.quiet():
        return run_demo(_scratch().name)


@cache
def demo(model="sda"):
    return Contents(demo_folder() / model)


@cache
def rescanned(**options):
    """The demo's SDA fit, scanned with other options."""
    with bf.quiet():
        return bf.scan(demo().fit, demo_folder() / "data" / "genotypes.tsv", kinship="none", **options)


def driven():
    """The demo's component with the strongest locus."""
    return demo().scan.loci["component"][0]


def _changed(fit, change):
    return type(fit)({name: change(group) for name, group in fit.groups.items()}, fit.metadata)


def resized(fit, count):
    """With `count` components, which repeat the fit's own."""
    prefix, source = fit.components[0].rstrip("1"), np.arange(count) % len(fit.components)
    names = np.array([f"{prefix}{number + 1}" for number in range(count)], object)

    def change(group):
        if "link" in group.dims:
            new, link = np.nonzero(fit.components.to_numpy()[source, None] == group["component"].to_numpy())
            return group.isel(link=link).assign(component=("link", names[new]))
        return group.isel(component=source).assign_coords(component=names) if "component" in group.dims else group

    return _changed(fit, change)


def renamed(fit, **functions):
    """With a function applied to each label of the named variables, such as `gene`."""

    def change(group):
        own = {name: group.variables[name] for name in functions if name in group.variables}
        text = {name: np.array([functions[name](str(label)) for label in own[name].values], object) for name in own}
        return group.assign({name: (own[name].dims, text[name], own[name].attrs) for name in own})

    return _changed(fit, change)


def with_levels(fit, levels):
    rename = dict(zip(("adipose", "blood", "skin"), levels, strict=False)).get
    return renamed(fit, context=rename, context1=rename)


def hostile(fit):
    """With names that a page or a figure could mistake for code, and long names for the gene sets."""
    fit = renamed(
        fit, gene=lambda name: HOSTILE[int(name[4:]) % 4] + name[4:], gene_set=lambda name: HOSTILE[1] + LONG + name
    )
    return with_levels(fit, HOSTILE) if fit.model == "sda" else fit


def linked(fit):
    """Two views with the same genes."""
    groups = fit.groups | {f"{kind}.protein": fit.groups[f"{kind}.expression"] for kind in ("view", "data")}
    return type(fit)(groups, fit.metadata | {"views": ["expression", "protein"]})


def made_up_check(model="sda"):
    density = {
        "view": "expression",
        "value": [-1.0, 0.0, 1.0],
        "observed": [0.2, 0.5, 0.0],
        "expected": [0.25, 0.4, 0.25],
    }
    names = ["C1", "C2", "C3"] if model == "sda" else ["LV1", "LV2", "LV3"]
    tables = {
        "components": {
            "component": names,
            "verdict": ["agrees", "disagrees", "not sampled"] if model == "sda" else ["stable", "unstable", "stable"],
            "reason": ["It is fine.", "It is not.", ""],
            "score_width": [1.1, 1.9, np.nan],
        },
        "predictive": {"view": ["expression"], "reason": ["The residuals are as expected."]},
        "residuals": density,
        "correlations": density | {"before": [0.3, 0.3, 0.3]},
    }
    if model == "sda":
        pips = {"variational": [0.9, 0.1, 0.8], "sampled": [0.95, 0.2, 0.3]}
        tables["pips"] = {"component": ["C1", "C1", "C2"], "view": "expression", "gene": list("abc"), **pips}
    else:
        links = {"gene_set": ["weak", "strong", LONG], "coefficient": [0.1, 0.5, 0.2], "frequency": [0.3, 0.9, 0.6]}
        tables["links"] = {"component": ["LV1", "LV1", "LV2"], **links}
    metadata = {"model": model, "notes": [], "views": ["expression"]}
    return Check({name: pd.DataFrame(own) for name, own in tables.items()}, metadata, dict, lambda: None)
