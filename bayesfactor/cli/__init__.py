"""The command line: argument parsing, and nothing else. Commands import their work only when they run."""

import argparse
import signal
import sys
from collections.abc import Sequence

from bayesfactor import __version__
from bayesfactor.cli import association, check, demo, figures, original, plier, project, sda, tables
from bayesfactor.errors import InputError
from bayesfactor.messages import quiet

# Each module has `register(commands)`, and gives its parsers a `run(arguments)` default.
MODULES = (demo, sda, plier, project, tables, association, check, figures, original)


def parser() -> argparse.ArgumentParser:
    main_parser = argparse.ArgumentParser(prog="bayesfactor", description="Bayesian factor models for gene expression.")
    main_parser.add_argument("--version", action="version", version=f"bayesfactor {__version__}")
    commands = main_parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in MODULES:
        module.register(commands)
    return main_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with quiet(arguments.quiet):
            arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"bayesfactor: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bayesfactor: interrupted. The same command resumes a fit from its last checkpoint.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
