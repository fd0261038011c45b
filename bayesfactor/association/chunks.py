"""Test one chunk of variants against every phenotype, and keep only summaries."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from bayesfactor.association import mixed, tally
from bayesfactor.association.dosages import KEPT, REASONS, Filters, screen, unit_ranks
from bayesfactor.association.kinship import Regions
from bayesfactor.io.genotypes.base import LABELS, UNKNOWN, Chunk
from bayesfactor.io.threads import in_threads

ALPHA = 0.05
STRONG_P = 1e-4  # tests below this are always kept, and their variance components are refitted
PIECE_VALUES = 1_200_000  # of a piece's largest array, so that it stays in cache
MIN_PIECE = 256  # variants, so that the products stay efficient
VERDICTS = (*REASONS, "no variation beyond the covariates")
HIT_COLUMNS = ["column", "row", "frequency", "beta", "se", "p"]
_ONE_CHUNK = Lock()  # a Dask worker runs several tasks at once, and each would set and reset the BLAS threads


class Part(NamedTuple):
    """A model, the individuals that it describes, and its phenotypes."""

    rows: np.ndarray | slice
    columns: np.ndarray
    model: mixed.Model


class Plan(NamedTuple):
    """Everything that a worker needs, besides the genotypes."""

    parts: list[Part]
    filters: Filters
    spearman: bool = False
    keep_p: float = STRONG_P
    locus_p: float | None = 0.0  # dosages are kept below this; None is Bonferroni's threshold
    regions: Regions = Regions()
    special: dict[Any, list[Part]] | None = None  # what replaces `parts` in some regions
    valid: dict[Any, np.ndarray] | None = None  # by region, the phenotypes to test; all then share one histogram

    @property
    def phenotypes(self) -> int:
        return sum(len(part.columns) for part in self.parts)

    @property
    def df(self) -> np.ndarray:
        """For each row of the histogram."""
        df = np.zeros(self.phenotypes, int)
        for part in self.parts:
            df[part.columns] = part.model.df
        return df if self.valid is None else df[:1]


@dataclass
class Totals:
    counts: np.ndarray
    verdicts: np.ndarray = field(default_factory=lambda: np.zeros(len(VERDICTS) + 1, int))  # the last: tested
    hits: list[np.ndarray] = field(default_factory=list)  # HIT_COLUMNS; `row` is the place in the file
    labels: list[pd.DataFrame] = field(default_factory=list)
    dosages: dict[int, np.ndarray] = field(default_factory=dict)
    peaks: list[tally.Peaks] = field(default_factory=list)

    def add(self, other: Totals) -> None:
        self.counts += other.counts
        self.verdicts += other.verdicts
        self.hits += other.hits
        self.labels += other.labels
        self.dosages |= other.dosages
        self.peaks += other.peaks

    def table(self) -> pd.DataFrame:
        """The kept tests with their variants' labels, strongest first."""
        hits = pd.DataFrame(np.concatenate([np.empty((0, len(HIT_COLUMNS))), *self.hits]), columns=HIT_COLUMNS)
        hits = hits.astype({"column": int, "row": int}).sort_values(["p", "column", "row"], ignore_index=True)
        labels = pd.concat(self.labels or [pd.DataFrame(columns=LABELS)]).astype({"pos": np.int64})
        return hits.join(labels.loc[hits["row"]].reset_index(drop=True))


class Task(NamedTuple):
    chunk: Chunk
    place: np.ndarray  # where each variant is drawn
    width: int


def drawn_at(variants: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Variants with no chromosome are drawn in the file's order."""
    return np.where(variants["chrom"].to_numpy() == UNKNOWN, rows, np.maximum(variants["pos"].to_numpy(), 0))


def no_totals(plan: Plan) -> Totals:
    return Totals(np.zeros((len(plan.df), tally.BINS if plan.valid is None else tally.POOLED_BINS), np.int64))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def scan_chunk(plan: Plan, task: Task) -> Totals:
    """Each core takes whole pieces, since sharing only the products would leave the rest of the work to one."""
    totals, variants = no_totals(plan), task.chunk.variants
    work = partial(_scan_piece, plan, task, variants["chrom"].to_numpy())
    with _ONE_CHUNK, _libraries().limit(limits=1, user_api="blas"):
        for own in in_threads(work, _pieces(plan, task.chunk)):
            totals.add(own)
    if totals.hits:
        totals.hits = [np.concatenate(totals.hits)]
        totals.labels = [variants.loc[np.unique(totals.hits[0][:, 1]).astype(int)]]
    return totals


def _pieces(plan: Plan, chunk: Chunk) -> Iterator[tuple[Any, slice | np.ndarray]]:
    step = max(PIECE_VALUES // max(chunk.dosages.shape[1], plan.phenotypes), MIN_PIECE)
    codes, regions = pd.factorize(plan.regions.of(chunk.variants))
    for code, region in enumerate(regions):
        rows = np.flatnonzero(codes == code)
        for own in np.array_split(rows, -(-len(rows) // step)):
            yield region, slice(own[0], own[-1] + 1) if own[-1] - own[0] < len(own) else own


def _scan_piece(plan: Plan, task: Task, chroms: np.ndarray, piece: tuple[Any, slice | np.ndarray]) -> Totals:
    (region, own), chunk, totals, pooled = piece, task.chunk, no_totals(plan), plan.valid is not None
    dosages, rows = chunk.dosages[own], chunk.variants.index.to_numpy()[own]
    peaks, window = tally.blank_peaks(chroms[own], task.place[own], task.width, 0 if pooled else plan.phenotypes)
    outcome = np.zeros(len(rows), int)
    for individuals, columns, model in (plan.special or {}).get(region, plan.parts):
        calls = dosages[:, individuals]
        centred, frequency, verdict = screen(calls, chunk.ploidy[own], chunk.quality[own], plan.filters)
        passed = np.flatnonzero(verdict == KEPT)
        values = unit_ranks(calls[passed]) if plan.spearman else _rows(centred.values, passed)
        tests = mixed.correlate(model, values, np.ones(len(passed)) if plan.spearman else centred.squares[passed])
        verdict[passed] += tests.testable
        outcome = np.maximum(outcome, verdict)
        tested = np.flatnonzero(tests.testable)
        wanted = np.arange(len(columns)) if plan.valid is None else np.flatnonzero(plan.valid[region][columns])
        if len(tested) == 0 or len(wanted) == 0:
            continue
        size = np.abs(_rows(_rows(tests.r, wanted).T, tested).T)
        totals.counts[[0] if pooled else columns] += tally.histogram(size, model.df, pooled)
        if not pooled:
            tally.mark_peaks(peaks, columns, window[passed[tested]], size)

        phenotype, variant = np.divmod(np.flatnonzero(size >= mixed.critical_r(plan.keep_p, model.df)), len(tested))
        refit = size[phenotype, variant] >= mixed.critical_r(STRONG_P, model.df)
        beta, se, p = mixed.effects(model, tests, wanted[phenotype], tested[variant], refit)
        hit = passed[tested[variant]]
        totals.hits.append(np.column_stack([columns[wanted[phenotype]], rows[hit], frequency[hit], beta, se, p]))
        locus_p = ALPHA / size.size if plan.locus_p is None else plan.locus_p  # above Bonferroni's for the whole scan
        totals.dosages |= {rows[row]: dosages[row].astype(np.float16) for row in np.unique(hit[p <= locus_p])}
    totals.verdicts += np.bincount(outcome, minlength=len(totals.verdicts))
    totals.peaks = [peaks]
    return totals


def _rows(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some of an array's rows in order, without a copy when they are all of them."""
    return array if len(rows) == len(array) else array[rows]
