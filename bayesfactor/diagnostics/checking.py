"""Check a fit of either model."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any

from bayesfactor.diagnostics.bootstrap import bootstrap
from bayesfactor.diagnostics.predictive import predictive_check
from bayesfactor.diagnostics.result import Check, as_fit, claim
from bayesfactor.diagnostics.sampling import sample
from bayesfactor.diagnostics.settings import CheckSettings
from bayesfactor.errors import InputError
from bayesfactor.messages import recording, say


def check(
    fit: Any,
    components: Sequence[str] | str | None = None,
    *,
    chains: int = CheckSettings.chains,
    draws: int = CheckSettings.draws,
    sweeps: int | None = None,
    refits: int = CheckSettings.refits,
    seed: int = 0,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Check:
    """Test a fit's components, by MCMC for SDA and by the bootstrap for PLIER, and test its residuals.

    fit         a fit, or its result folder
    components  SDA: the components to sample, or "all"; the others are held at the fit.
                By default a small model is sampled whole, and a large one for its ten largest networks
    chains, draws, sweeps
                SDA: chains, draws kept from each, and Gibbs sweeps between draws (default: more until chains mix)
    refits      PLIER: the number of bootstrap refits
    scheduler   PLIER: the address of a Dask scheduler that runs the refits
    out         a folder for check.nc and check.tsv, normally the fit's
    """
    settings, fit = CheckSettings(chains, draws, sweeps, refits, seed), as_fit(fit)
    if fit.model != "sda" and components is not None:
        raise InputError("A PLIER check covers every latent variable, so leave out --components.")
    if fit.model == "sda" and scheduler is not None:
        raise InputError("An SDA check runs its chains on this machine's cores, so leave out --scheduler.")
    if sum(name.startswith("view.") for name in fit.groups) > len(fit.views):
        raise InputError("Linked views share their scores, so check the whole fit and not one view of it.")
    if out is not None:
        claim(out, overwrite)
    with recording() as notes:
        if fit.model == "sda":
            tables, groups = sample(fit, components, settings)
        else:
            tables, groups = bootstrap(fit, settings, scheduler)
        tables |= predictive_check(fit, seed=seed)._asdict()
    metadata = {"model": fit.model, "views": fit.views, "settings": asdict(settings), "notes": notes}
    result = Check(tables, metadata, lambda: groups, lambda: fit)
    if out is not None:
        result.save(out, overwrite=True)
        say(f"The check is in {out}.")
    return result
