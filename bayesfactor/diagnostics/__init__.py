"""Can a fit be trusted? MCMC and bootstrap checks, predictive checks, and conversion to ArviZ."""

from importlib import import_module
from typing import Any

# Names load on first use, so that reading a saved check needs neither JAX nor ArviZ.
_HOMES = {
    "Check": "result",
    "load_check": "result",
    "check": "checking",
    "to_arviz": "conversion",
    "predictive_check": "predictive",
    "held_out_error": "held_out",
    "retest": "retesting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
