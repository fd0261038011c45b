"""The settings of a check."""

from dataclasses import dataclass, fields
from numbers import Integral

from bayesfactor.errors import InputError
from bayesfactor.settings import option


@dataclass(frozen=True)
class CheckSettings:
    chains: int = option(4, int, "SDA: the number of MCMC chains", low=2)
    draws: int = option(250, int, "SDA: the draws kept from each chain", low=10)
    sweeps: int | None = option(None, int, "SDA: Gibbs sweeps between draws (default: more until chains mix)", low=1)
    refits: int = option(100, int, "PLIER: the number of bootstrap refits", low=20)
    seed: int = option(0, int, "seed of every random choice", low=0)

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, low = getattr(self, declared.name), declared.metadata["low"]
            if value is None and declared.default is None:
                continue
            if not isinstance(value, Integral) or value < low:
                raise InputError(f"{declared.name} must be a whole number of at least {low}, not {value!r}.")
            object.__setattr__(self, declared.name, int(value))
