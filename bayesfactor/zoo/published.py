"""Turn a published table of loadings, such as MultiPLIER's Z, into a fit that can project."""

from os import PathLike

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.loop import Stop
from bayesfactor.io.tables import TableSource, read_matrix
from bayesfactor.messages import recording, say
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.plier import PlierFit
from bayesfactor.results.plier_groups import factor_groups
from bayesfactor.zoo.output import Output, metadata


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    for kind, names in (("genes", table.index), ("latent variables", table.columns)):
        if names.has_duplicates:
            raise InputError(f"The loadings list these {kind} more than once: {examples(names[names.duplicated()])}.")
    if (gaps := ~np.isfinite(table).all(axis=1)).any():
        raise InputError(f"The loadings of these genes are missing or infinite: {examples(table.index[gaps])}.")
    if table.shape[1] > len(table):
        raise InputError(
            f"The loadings have {len(table):,} rows and {table.shape[1]:,} columns. Put the genes in the rows."
        )
    empty = ~table.any()
    if empty.all():
        raise InputError("The table holds no loading other than zero.")
    if empty.any():
        say(f"Dropped latent variables whose loadings are all zero: {examples(table.columns[empty])}.")
    return table.loc[:, ~empty]


def import_loadings(
    loadings: TableSource, *, l2: float | None = None, out: str | PathLike[str] | None = None, overwrite: bool = False
) -> PlierFit:
    """A fit without samples, from genes x latent variables. Its `project` standardises within the new cohort.

    l2   the published model's ridge penalty, which R PLIER calls L2. Without it, the weakest latent variable's
         sum of squared loadings stands in, since PLIER's defaults make the two about equal.
    out  a result folder to save it in
    """
    settings, output = PlierSettings(l2=l2), Output(out, overwrite)
    with recording() as notes:
        table = _checked(read_matrix(loadings))
        if l2 is None:
            l2 = float((table**2).sum().min())
            say(f"No l2 was given, so it was set to {l2:.3g} from the loadings. Give --l2 to match published scores.")
        groups = factor_groups(table, table.iloc[:0], np.ones(len(table), bool), [], sparsity=None)
        record = metadata(settings, [MAIN_VIEW], Stop.IMPORTED, components=table.shape[1], l2=float(l2))
        fit = PlierFit(groups, record | {"imported": True})
        output.finish(fit, notes)
    return fit
