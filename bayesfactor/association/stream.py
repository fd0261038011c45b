"""A pass over the genotypes, here or on a cluster."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from tqdm import tqdm

from bayesfactor.association import tally
from bayesfactor.association.chunks import Plan, Task, Totals, drawn_at, no_totals, scan_chunk
from bayesfactor.errors import InputError
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.io.genotypes.base import Chunk, Genotypes, Pick, ahead
from bayesfactor.messages import is_quiet

MAX_ROWS = 20_000_000


class _Tasks:
    """Chunks, each with a window width that suits as much of the genome as has been seen."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        self.chunks, self.extents, self.width = chunks, dict[str, np.ndarray](), 1

    def __iter__(self) -> Iterator[Task]:
        for chunk in self.chunks:
            place = drawn_at(chunk.variants, chunk.variants.index.to_numpy())
            codes, chroms = pd.factorize(chunk.variants["chrom"].to_numpy())
            for code, chrom in enumerate(chroms):
                ends = np.append(place[codes == code], self.extents.get(chrom, place[:0]))
                self.extents[chrom] = np.array([ends.min(), ends.max()])
            self.width = tally.window_width(np.diff(list(self.extents.values())).sum())
            yield Task(chunk, place, self.width)


def _check_rows(rows: float, plan: Plan) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"Over {MAX_ROWS:,} tests have p <= {plan.keep_p:g}. Lower --max-p, or scan less at once.")


def run(plan: Plan, genotypes: Genotypes, individuals: pd.Index, pick: Pick | None, scheduler: str | None) -> Totals:
    _check_rows(0 if pick else genotypes.count * plan.phenotypes * plan.keep_p, plan)
    totals, tasks = no_totals(plan), _Tasks(ahead(genotypes.chunks(individuals, pick)))
    with tqdm(desc="Scanning", unit=" variants", delay=2, leave=False, disable=is_quiet() or None) as bar:
        for own in map_tasks(scan_chunk, plan, tasks, scheduler):
            totals.add(own)
            bar.update(int(own.verdicts.sum()))
            if sum(len(peaks.pos) for peaks in totals.peaks[1:]) > 4 * tally.WINDOWS:
                totals.peaks = [tally.merge(totals.peaks, tasks.width)]
            _check_rows(sum(map(len, totals.hits)), plan)
    totals.peaks = totals.peaks and [tally.merge(totals.peaks, tasks.width)]
    return totals


def discover(
    plan: Plan,
    genotypes: Genotypes,
    individuals: pd.Index,
    *,
    fdr: float,
    other_tests: int = 0,
    pick: Pick | None = None,
    scheduler: str | None = None,
) -> tuple[Totals, pd.DataFrame]:
    """The totals, and the tests that are below the plan's p-value or have at most this `fdr`, with their rates."""
    totals = run(plan, genotypes, individuals, pick, scheduler)
    needed = tally.discovery_limit(totals.counts, plan.df, fdr, other_tests)
    if needed > plan.keep_p:
        # So many are real that the threshold lies past what was kept.
        totals = run(plan._replace(keep_p=needed), genotypes, individuals, pick, scheduler)
    table = totals.table()
    limit = max(needed, plan.keep_p)
    table["fdr"] = tally.false_discovery_rates(table["p"].to_numpy(), limit, totals.counts, plan.df, other_tests)
    return totals, table[(table["p"] <= plan.keep_p) | (table["fdr"] <= fdr)]
