"""Scores as other association programs' phenotype files."""

import pandas as pd

from bayesfactor.association import design, output
from bayesfactor.errors import InputError, examples
from bayesfactor.io.files import FilePath
from bayesfactor.io.genotypes import GenotypeSource, read_genotypes
from bayesfactor.io.genotypes.plink import PlinkSet
from bayesfactor.io.writing import atomically
from bayesfactor.messages import say

FORMATS = ("tensorqtl", "plink", "gemma")
NOWHERE = "chrUn"  # so that tensorQTL's cis filter removes nothing


def export_scores(
    source: design.ScoreSource,
    out: FilePath,
    format: str,
    *,
    genotypes: GenotypeSource | None = None,
    normalize: str = "rank",
    overwrite: bool = False,
) -> None:
    """Write a tensorQTL phenotype BED, or a PLINK or GEMMA phenotype file.

    genotypes   give the individuals, their order and their family ids. GEMMA's file has no ids, so it needs them.
    normalize   rank, as a scan does, or none
    """
    if format not in FORMATS or normalize not in ("rank", "none"):
        raise InputError(f"format must be one of {', '.join(FORMATS)}, and normalize must be rank or none.")
    if format == "gemma" and genotypes is None:
        raise InputError("GEMMA matches phenotypes to genotypes by their order, so give --genotypes.")
    target, opened = output.claim(out, overwrite), None if genotypes is None else read_genotypes(genotypes)
    scores = design.read_scores(source, () if opened is None else opened.samples)
    if scores.shape[1] == 0:
        raise InputError("There are no components to export.")
    if opened is not None:
        scores = scores.loc[
            opened.samples.intersection(design.join(scores.index, {"genotypes": opened.samples}), sort=False)
        ]
    scores = design.rank_normalise(scores) if normalize == "rank" else scores
    if format == "tensorqtl":
        if scores.isna().any(axis=None):
            raise InputError(
                f"tensorQTL takes no missing values, and {examples(scores.columns[scores.isna().any()])} have some."
            )
        place = range(scores.shape[1] + 1)
        ids = {"#chr": NOWHERE, "start": place[:-1], "end": place[1:], "phenotype_id": scores.columns}
        table = pd.concat([pd.DataFrame(ids), scores.T.reset_index(drop=True)], axis=1)
    else:
        table = (scores if opened is None else scores.reindex(opened.samples)).rename(
            columns=lambda name: "_".join(name.split())
        )
    if format == "plink":
        families, own = (opened.families, opened.within_family) if isinstance(opened, PlinkSet) else ("0", table.index)
        if spaced := [name for name in own if len(name.split()) > 1]:
            raise InputError(f"PLINK takes no spaces in ids: {examples(spaced)}.")
        table = pd.concat([pd.DataFrame({"FID": families, "IID": own}), table.reset_index(drop=True)], axis=1)
    with atomically(target) as temporary:
        table.to_csv(
            temporary,
            sep="\t",
            index=False,
            header=format != "gemma",
            na_rep="NA",
            float_format="%.7g",
            lineterminator="\n",
        )
    order = f" Columns 1 to {scores.shape[1]} are {examples(scores.columns)}." if format == "gemma" else ""
    say(f"Wrote {scores.shape[1]:,} phenotypes of {len(scores):,} individuals to {target}.{order}")
