"""The settings of a check."""

from dataclasses import dataclass, fields
from numbers import Integral

from bayesfactor.errors import InputError
from bayesfactor.settings import option


def whole_number(name: str, value: object, low: int) -> int:
    if not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}.")
    return int(value)


@dataclass(frozen=True)
class CheckSettings:
    chains: int = option(4, int, "SDA: the number of MCMC chains", low=2)
    draws: int = option(250, int, "SDA: the draws kept from each chain", low=10)
    sweeps: int | None = option(None, int, "SDA: Gibbs sweeps between draws (default: more until chains mix)", low=1)
    refits: int = option(100, int, "PLIER: the number of bootstrap refits", low=20)
    seed: int = option(0, int, "seed of every random choice", low=0)

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.default is not None:
                object.__setattr__(self, declared.name, whole_number(declared.name, value, declared.metadata["low"]))
