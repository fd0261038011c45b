"""The MCMC check of an SDA fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesfactor.diagnostics import alignment, chains, comparison, scope
from bayesfactor.diagnostics.mixing import mixing
from bayesfactor.diagnostics.result import Findings
from bayesfactor.diagnostics.settings import CheckSettings
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.messages import say
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda import components

FIRST_SWEEPS, GROWTH = 4, 3  # sweeps between draws, and its rise for each further round
WARM_UP_SHARE = 0.5
ROUND_OPERATIONS = 3e11  # components x values x sweeps: by default no further round is longer, about a minute
MOST_SWEEPS = 36


def sample(fit: SdaFit, names: Sequence[str] | str | None, settings: CheckSettings) -> Findings:
    """Sample in rounds, each longer than the last and started where it ended, until the chains have mixed."""
    if len(fit.components) == 0 and names is None:
        return Findings({"components": pd.DataFrame(columns=["component", *comparison.COLUMNS])}, {})
    rng = np.random.default_rng(settings.seed)
    chosen, (views, posterior) = scope.choose(fit, names, rng), fit.arrays()
    targets, fitted = scope.targets(views, posterior, chosen), components.take(posterior, chosen.components)
    count, draws = len(chosen.components), settings.draws
    numbers = count * len(fit.scores) + sum(
        (count + len(own.view.counts)) * len(own.view.counts.T) for own in targets.values()
    )
    ensure_fits(3 * 4 * numbers * draws * settings.chains, "Sample fewer --components or --draws.")
    say(chosen.description)
    starts = [chains.dispersed_start(posterior, chosen, rng) for _ in range(settings.chains)]
    cost = count * sum(own.view.values.size for own in targets.values()) * draws * settings.chains
    sweeps, warm_up = settings.sweeps or FIRST_SWEEPS, round(WARM_UP_SHARE * draws)
    while True:
        drawn, starts = chains.advance(targets, starts, warm_up, draws, sweeps, rng)
        alignment.align(drawn, fitted, chosen)
        groups = alignment.label(drawn, fit, views, chosen)
        mixed = mixing(groups)
        longer = GROWTH * sweeps
        if mixed["mixed"].all() or settings.sweeps or longer > MOST_SWEEPS or longer * cost > ROUND_OPERATIONS:
            break
        sweeps, warm_up = longer, 0
    advice = "" if mixed["mixed"].all() else f" Some have not mixed; --sweeps {longer} runs them longer."
    say(f"Kept {draws} draws, {sweeps} Gibbs sweeps apart, from each of {settings.chains} chains.{advice}")
    pips = comparison.pip_table(fit, groups)
    table = comparison.verdicts(fit, groups, mixed, pips)
    return Findings({"components": table.reset_index(), "pips": pips}, groups)
