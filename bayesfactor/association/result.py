"""A labelled scan."""

from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.association import output, tally
from bayesfactor.association.chunks import ALPHA, STRONG_P, drawn_at
from bayesfactor.association.mixed import p_value
from bayesfactor.errors import InputError, examples
from bayesfactor.io.genotypes.base import LABELS
from bayesfactor.io.writing import atomically
from bayesfactor.messages import say
from bayesfactor.results import folder
from bayesfactor.results.fit import frame

SCAN_FILE = "scan.nc"
LEVELS = "_levels"
FILES = (SCAN_FILE, "associations.tsv", "loci.tsv", "inflation.tsv")
COLUMNS = ["component", *LABELS, "frequency", "beta", "se", "p", "fdr"]


def table_group(table: pd.DataFrame) -> xr.Dataset:
    """Text is stored as codes into its distinct values, since a variant or component recurs in many rows."""
    variables: dict[Any, Any] = {}
    for name, column in table.items():
        variables[name] = ("entry", column.to_numpy())
        if not pd.api.types.is_numeric_dtype(column):
            codes, levels = pd.factorize(column.to_numpy(object))
            variables |= {name: ("entry", codes.astype(np.int32)), f"{name}{LEVELS}": (f"{name}_code", levels)}
    return xr.Dataset(variables)


@dataclass(repr=False, eq=False)
class Scan:
    """Every component tested against every variant. `groups` are those of `scan.nc`.

    main          for each component: its values, histogram of all tests, and peaks along the genome
    hits, loci    the kept tests, and the lead variants
    genes         gene positions, if they were given
    """

    groups: dict[str, xr.Dataset]
    metadata: dict[str, Any]

    def _table(self, name: str, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        group = self.groups[name]
        columns = {key: own.to_numpy()[rows] for key, own in group.items() if own.dims == ("entry",)}
        for key in columns:
            if f"{key}{LEVELS}" in group:
                columns[key] = group[f"{key}{LEVELS}"].to_numpy().astype(object)[columns[key]]
        return pd.DataFrame(columns)

    def _public(self, table: pd.DataFrame) -> pd.DataFrame:
        places = {
            name: table[name].astype("Int64").mask(table[name] < 0) for name in ("pos", "start", "end") if name in table
        }
        return table.assign(**places)[[*COLUMNS, *(name for name in table if name not in [*COLUMNS, "row"])]]

    @property
    def settings(self) -> dict[str, Any]:
        return self.metadata["settings"]

    @property
    def notes(self) -> list[str]:
        """What the scan said: who and what was dropped, and what needs care."""
        return self.metadata["notes"]

    @property
    def components(self) -> pd.Index:
        return self.groups["main"].indexes["component"]

    @property
    def phenotypes(self) -> pd.DataFrame:
        """Individuals x components, before normalisation."""
        return frame(self.groups["main"]["phenotypes"])

    @property
    def covariates(self) -> pd.DataFrame:
        """Individuals x covariates, as they entered the model."""
        return frame(self.groups["main"]["covariates"])

    @property
    def kinship(self) -> pd.DataFrame | None:
        main = self.groups["main"]
        individuals = main.indexes["individual"]
        return (
            pd.DataFrame(main["kinship"].to_numpy(), individuals, individuals, copy=True) if "kinship" in main else None
        )

    @property
    def genes(self) -> pd.DataFrame | None:
        """Each gene's chrom, start, end and symbol, if the scan was given positions."""
        return self._table("genes").set_index("gene") if "genes" in self.groups else None

    @property
    def tests(self) -> int:
        return int(self.groups["main"]["counts"].sum())

    @property
    def thresholds(self) -> dict[str, float]:
        """P-values: `bonferroni` at 5%, the largest with an `fdr` of 5% (or NaN), and what makes a `locus`."""
        hits = self.groups["hits"]
        passing = hits["p"].to_numpy()[hits["fdr"].to_numpy() <= ALPHA]
        bonferroni, largest = ALPHA / max(self.tests, 1), float(passing.max()) if len(passing) else np.nan
        return {"bonferroni": bonferroni, "fdr": largest, "locus": self.settings["locus_p"] or bonferroni}

    @property
    def associations(self) -> pd.DataFrame:
        """The tests with p up to `max_p`, strongest first. `beta` is for one copy of `effect_allele`."""
        table, limit = self._table("hits"), self.settings["max_p"]
        return self._public(table if limit is None else table[table["p"] <= limit])

    @property
    def loci(self) -> pd.DataFrame:
        """Each locus's lead variant, strongest first, with its `start`, `end` and count of significant `variants`.

        With gene positions and a fit: its `kind` (cis or trans), `cis_genes` and count of `trans_genes`.
        """
        return self._public(self._table("loci"))

    @property
    def dosages(self) -> pd.DataFrame:
        """Individuals x rows of `loci`: copies of the lead variant's effect allele."""
        main = self.groups["main"]
        return pd.DataFrame(main["dosages"].to_numpy().T, main.indexes["individual"], copy=True)

    @property
    def ploidy(self) -> pd.Series:
        """For each row of `loci`: 1 in a haploid panel, and otherwise usually 2."""
        return (self.dosages.mean() / self.groups["loci"]["frequency"].to_numpy()).round().astype(int)

    @property
    def inflation(self) -> pd.Series:
        """Each component's genomic inflation, lambda."""
        main = self.groups["main"]
        return pd.Series(
            tally.inflation(main["counts"].to_numpy(), main["df"].to_numpy()), self.components, name="inflation"
        )

    def summary(self) -> pd.DataFrame:
        """A row for each component."""
        main = self.groups["main"]
        columns = {
            "individuals": self.phenotypes.count(),
            "tests": main["counts"].to_numpy().sum(1),
            "inflation": self.inflation,
            "heritability": main["heritability"].to_numpy(),
            "loci": self.loci["component"].value_counts().reindex(self.components, fill_value=0),
            "left_out_of_kinship": main["left_out"].to_numpy(),
        }
        return pd.DataFrame(columns, self.components)

    def _of(self, component: str) -> tuple[xr.Dataset, pd.DataFrame]:
        """A component's summaries, and its strong tests."""
        if component not in self.components:
            raise InputError(f"The scan has no component {component!r}. It has {examples(self.components) or 'none'}.")
        hits = self.groups["hits"]
        own = (hits[f"component{LEVELS}"].to_numpy() == component)[hits["component"].to_numpy()]
        strong = self._table("hits", own & (hits["p"].to_numpy() <= STRONG_P))[["variant", "chrom", "pos", "row", "p"]]
        return self.groups["main"].sel(component=component), strong

    def manhattan(self, component: str) -> pd.DataFrame:
        """Points to draw, as chrom, pos, p and variant, with chromosomes in the genotypes' order.

        Every test with p up to 1e-4 is there by name. Of the rest, each of a few thousand windows gives its strongest
        and its first. Variants with no chromosome (".") are placed by their order.
        """
        own, strong = self._of(component)
        chrom, pos, strongest, first = (own[name].to_numpy() for name in ("chrom", "pos", "strongest", "first"))
        size = np.concatenate([strongest, np.where(first < strongest, first, np.nan)])
        weak = pd.DataFrame({"chrom": np.tile(chrom, 2), "pos": np.tile(pos, 2), "p": p_value(size, int(own["df"]))})
        strong["pos"] = drawn_at(strong, strong["row"].to_numpy())
        points = pd.concat(
            [weak[weak["p"] > STRONG_P].assign(variant=""), *[strong.drop(columns="row")][: len(strong)]]
        )
        order = np.lexsort((points["pos"], pd.Index(pd.unique(chrom)).get_indexer(points["chrom"])))
        return points.iloc[order].reset_index(drop=True)

    def qq(self, component: str) -> pd.DataFrame:
        """Points to draw: each `rank` among the component's tests, with its `expected` and `observed` -log10 p."""
        own, strong = self._of(component)
        counts = own["counts"].to_numpy()[::-1]
        bulk = counts.cumsum() > len(strong)
        bulk &= counts > 0
        edges = tally.bin_p(own["df"].to_numpy(), np.arange(tally.BINS)[::-1])
        rank = np.concatenate([np.arange(1, len(strong) + 1), counts.cumsum()[bulk]])
        p = np.maximum.accumulate(np.concatenate([strong["p"], edges[bulk]]))
        return pd.DataFrame({"rank": rank, "expected": -np.log10(rank / (counts.sum() + 1)), "observed": -np.log10(p)})

    def headline(self) -> str:
        if len(self.components) == 0:
            return "The fit has no components, so there was nothing to scan."
        loci, inflation, count = self.loci, self.inflation.dropna(), len(self.components)
        found = {0: "no locus", 1: "1 locus"}.get(len(loci), f"{len(loci):,} loci for {loci['component'].nunique():,}")
        return (
            f"Tested {count:,} component{'s' * (count > 1)} against {self.metadata['variants']:,} variants in "
            f"{self.groups['main'].sizes['individual']:,} individuals, and found {found}"
            f"{' of them' * (len(loci) > 1)} at p <= {self.thresholds['locus']:.2g}."
        ) + (f" Median inflation is {inflation.median():.2f}." if len(inflation) and not self.settings["only"] else "")

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the scan into a result folder, in place of any earlier scan and what was made from it."""
        targets = claim_folder(path, overwrite)
        if (Path(path) / SCAN_FILE).exists():
            _remove_stale(Path(path))
        self.write(targets)

    def write(self, targets: list[Path]) -> None:
        """Write `FILES` under these names."""
        with atomically(targets[0]) as temporary:
            folder.write_groups(temporary, self.groups, self.metadata)
        for table, target in zip(
            (self.associations, self.loci, self.summary().reset_index()), targets[1:], strict=True
        ):
            output.deliver(table, target)

    def __repr__(self) -> str:
        loci = self.loci.head(10)
        return self.headline() + (
            f"\n{loci.to_string(float_format='{:.3g}'.format, max_colwidth=30)}" if len(loci) else ""
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.headline())}</p>{self.loci.to_html(max_rows=20, float_format='{:.3g}'.format)}"


def claim_folder(path: str | PathLike[str], overwrite: bool) -> list[Path]:
    return [output.claim(Path(path) / name, overwrite, in_folder=True) for name in FILES]


def claim_table(path: str | PathLike[str], overwrite: bool) -> list[Path]:
    """The associations at `path`, and the other files beside it."""
    return [output.claim(path if name == FILES[1] else output.beside(path, name), overwrite) for name in FILES]


def _remove_stale(path: Path) -> None:
    followup, report = path / "followup.tsv", path / "report.html"
    stale = [followup] if followup.is_file() and output.is_ours(followup) else []
    stale += [report] if report.is_file() and b"bayesfactor" in report.read_bytes() else []
    for own in stale:
        own.unlink()
        say(f"Removed {own}, which described the earlier scan.")


def load_scan(path: str | PathLike[str]) -> Scan:
    """The scan in a result folder, or in a scan.nc file."""
    file = Path(path) if Path(path).is_file() else Path(path) / SCAN_FILE
    if not file.is_file():
        raise InputError(f"There is no scan in {path}. Run bayesfactor scan first.")
    groups, metadata = folder.read_groups(file)
    if "hits" not in groups:
        raise InputError(f"{file} does not hold a scan.")
    return Scan(groups, metadata)
