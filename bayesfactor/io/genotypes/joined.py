"""Genotypes that are split over several files, as by chromosome."""

from collections.abc import Iterator

import numpy as np

from bayesfactor.errors import InputError, examples
from bayesfactor.io.genotypes.base import Block, Genotypes


class Joined(Genotypes):
    def __init__(self, parts: list[Genotypes]) -> None:
        if not parts:
            raise InputError("The list of genotype files is empty.")
        super().__init__(f"{parts[0].name} and {len(parts) - 1:,} more", parts[0].samples)
        for part in parts:
            if len(odd := part.samples.symmetric_difference(self.samples)):
                raise InputError(f"{parts[0].name} and {part.name} have different samples: {examples(odd)}.")
        self.parts, self.count = parts, sum(part.count for part in parts)

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        for part in self.parts:
            yield from part._blocks(part.samples.get_indexer(self.samples[columns]), size)
