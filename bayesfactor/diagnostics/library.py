"""ArviZ, whose two generations both work."""

import warnings
from types import ModuleType


def arviz() -> ModuleType:
    # Version 0.23 announces its successor on import, which a user of this package cannot act on.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz
