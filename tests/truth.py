"""Compare a fit with what was planted."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


def match(planted, fitted):
    """For each planted column, its own fitted `component`, and their absolute correlation `r`."""
    count = planted.shape[1]
    r = np.abs(np.corrcoef(planted.loc[fitted.index].T, fitted.T)[:count, count:])
    rows, columns = linear_sum_assignment(-r)
    return pd.DataFrame({"component": fitted.columns[columns], "r": r[rows, columns]}, planted.columns[rows])
