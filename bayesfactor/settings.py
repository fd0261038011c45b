"""Settings, declared once for Python keywords, command-line options and TOML files."""

import tomllib
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

from bayesfactor.errors import InputError


def option(default: Any, kind: type, text: str, *, choices: tuple = (), low: float = -inf, high: float = inf) -> Any:
    return field(default=default, metadata={"kind": kind, "help": text, "choices": choices, "low": low, "high": high})


@dataclass(frozen=True)
class Settings:
    seed: int = option(0, int, "seed of every random choice", low=0)
    runs: int = option(1, int, "fit from this many starts, and report each component's stability", low=1)
    scale: str = option(
        "auto",
        str,
        "what the values are: counts (or TPM) are put on a log scale, log is left alone",
        choices=("auto", "counts", "log"),
    )

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, rule = getattr(self, declared.name), declared.metadata
            if value is None and declared.default is None:
                continue
            kind = rule["kind"]
            accepted: type = {int: Integral, float: Real}.get(kind, kind)
            if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
                raise InputError(f"{declared.name} must be of type {kind.__name__}, not {value!r}.")
            if rule["choices"] and value not in rule["choices"]:
                raise InputError(f"{declared.name} must be one of {', '.join(rule['choices'])}, not {value!r}.")
            if kind in (int, float) and not rule["low"] <= value <= rule["high"]:
                limit = f"at least {rule['low']}" if rule["high"] == inf else f"from {rule['low']} to {rule['high']}"
                raise InputError(f"{declared.name} must be {limit}, not {value}.")
            object.__setattr__(self, declared.name, kind(value))

    @classmethod
    def resolve(cls, config: str | PathLike[str] | None, given: dict[str, Any]) -> Self:
        """Settings that are `given` win over those of the TOML file `config`, which win over the defaults."""
        chosen = {**_read_config(config), **{name: value for name, value in given.items() if value is not None}}
        known = [declared.name for declared in fields(cls)]
        for name in chosen:
            if name not in known:
                close = get_close_matches(name, known, 1)
                hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
                raise InputError(f"There is no setting {name!r}. {hint}")
        return cls(**chosen)


def _read_config(path: str | PathLike[str] | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from error
    return {name.replace("-", "_"): value for name, value in table.items()}
