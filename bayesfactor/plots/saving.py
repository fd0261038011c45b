"""Draw a figure by its name from a result folder, and save it."""

import inspect
from typing import Any

from bayesfactor import plots
from bayesfactor.errors import InputError
from bayesfactor.io.writing import atomically
from bayesfactor.messages import say
from bayesfactor.plots import style
from bayesfactor.plots.contents import Contents
from bayesfactor.plots.files import claim_file
from bayesfactor.plots.graphs import GRAPH_FORMATS

PICTURE_FORMATS = (".png", ".svg", ".pdf")
MOST_PIXELS = 2e8
OF_ONE_VIEW = ("activity", "context_scores", "loadings", "time_profile", "time_profiles", "top_genes")
COMMANDS = {"scan": "scan", "check": "check", "enrichment": "enrich", "traits": "traits"}


def _arguments(name: str, contents: Contents, view: str | None) -> tuple[Any, dict[str, Any]]:
    """A figure's first argument, which its parameter's name tells, and the others that the folder supplies."""
    first, *others = inspect.signature(getattr(plots, name)).parameters
    part = name if first == "table" else first
    source = getattr(contents, part)  # `source` is the path itself
    if source is None:
        raise InputError(f"{contents.source} holds no {part}. Run bayesfactor {COMMANDS[part]} on it first.")
    extra: dict[str, Any] = {"scan": contents.scan} if "scan" in others else {}
    if view and part == "fit":
        return source.view(view), extra
    if part == "fit" and len(source.views) > 1 and name in OF_ONE_VIEW:
        raise InputError(f"This fit links {', '.join(source.views)}. Choose one with --view.")
    return source, extra | ({"view": view} if view else {})


def save_figure(
    name: str,
    source: str,
    out: str,
    *,
    overwrite: bool = False,
    view: str | None = None,
    size: tuple[float, float] | None = None,
    dpi: float = style.PRINT_DPI,
    **options: Any,
) -> None:
    """`options` go to the figure's function. `size` is in inches. A network may go to a graph's file instead."""
    path = claim_file(out, PICTURE_FORMATS + GRAPH_FORMATS * (name == "network"), overwrite)
    if not (dpi >= 10 and all(side >= 1 for side in size or ())):
        raise InputError("The resolution must be at least 10 dots an inch, and the size at least 1 inch each way.")
    first, supplied = _arguments(name, Contents(source), view)
    if path.suffix.lower() in GRAPH_FORMATS:
        if "top" in options:
            raise InputError("An exported network has all of its genes. Choose them with --pip, not --top.")
        plots.export_network(first, path, overwrite=True, **supplied, **options)
    else:
        with style.detached():
            figure = getattr(plots, name)(first, **supplied, **options).figure
        if size:
            figure.set_size_inches(size)
        if figure.get_size_inches().prod() * dpi**2 > MOST_PIXELS:
            raise InputError(f"This figure would have over {MOST_PIXELS:,.0f} pixels. Lower --dpi, or show less.")
        with atomically(path) as temporary:
            figure.savefig(temporary, dpi=dpi)
    say(f"Wrote {path}.")
