"""The tally of many lists. The executors hold the parts, and the driver their sums by cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from evenrank.arrays import Floats, Ints, runs
from evenrank.attention import Attention
from evenrank.groups.measures import measured
from evenrank.groups.mining import Groups
from evenrank.groups.tally import Parts, Tally
from evenrank.pool import Pool
from evenrank.spark.frames import changed, collected
from evenrank.spark.kept import Kept, kept
from evenrank.spark.survey import Survey

_GROUPS_A_PASS = 256


@dataclass(frozen=True, eq=False)
class _Batch:
    tally: Tally
    selected: Floats
    """How many of each cell are."""


@dataclass(frozen=True, eq=False)
class _Cells(Parts):
    """Each cell stands for its parts in all the lists."""

    batches: Kept[_Batch] = field(kw_only=True)

    def centred(self, shift: Floats) -> Floats:
        def moved(batch: _Batch) -> dict[str, Floats]:
            parts = batch.tally.parts
            return {"moved": parts.by_cell(parts.centred(shift[parts.cell]) * parts.size)}

        return self.batches.totals(moved)["moved"] / self.size


@dataclass(frozen=True, eq=False, kw_only=True)
class Summed(Tally):
    """Its histogram holds only the two extremes."""

    count: int
    chance: Floats
    selected: Floats
    """How many of each cell are."""
    groups: Groups
    batches: Kept[_Batch]

    @property
    def lists(self) -> int:
        return self.count

    def by_chance(self, groups: Groups) -> Floats:
        return self.chance

    def shifted(self, shift: Floats) -> Tally:
        groups, unit = self.groups, self.unit
        found = self.batches.totals(
            lambda batch: _sums(batch.tally.shifted(shift[batch.tally.parts.cell]), groups)
        )
        squares, chance = found["squares"] / unit**2, found["chance"] / unit**2
        return replace(self, sums=found["sums"] / unit, squares=squares, chance=chance)

    def draw_counts(self, groups: Groups, chosen: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        for start in range(0, len(chosen), _GROUPS_A_PASS):
            which, *counts = self._draws(groups, chosen[start : start + _GROUPS_A_PASS])
            yield from zip(*(np.split(each, runs(which)[1:-1]) for each in counts), strict=True)

    def _draws(self, groups: Groups, chosen: Ints) -> list[Ints]:
        keys, unit = ["which", "level", "kind"], self.unit

        def count(batch: _Batch) -> pa.Table:
            tally = batch.tally
            assert tally.residuals is not None
            tally = replace(tally, residuals=tally.residuals * (tally.unit / unit), unit=unit)
            each = [
                np.stack([np.full(len(counts[0]), at), *counts])
                for at, counts in enumerate(tally.draw_counts(groups, chosen))
            ]
            return pa.table(list(np.hstack(each)), names=[*keys, "rows"])

        counts = self.batches.map(count, "which long, level long, kind long, rows long")
        return [each.to_numpy() for each in collected(counts.groupBy(*keys).sum("rows")).sort(keys)]


@contextmanager
def summed(
    survey: Survey, lists: int, groups: Groups, measure: str, attention: Attention
) -> Iterator[Summed]:
    def tallied(pool: Pool) -> _Batch:
        selected = measured(pool.score, pool.starts, "selection", attention)
        values = selected if pool.selected is None else pool.selected.astype(float)
        if measure != "selection":
            values = measured(pool.score, pool.starts, measure, attention)
        tally = Tally.of(values, pool.starts, *Parts.of(pool))
        tally = replace(tally, values=tally.values[[0, -1]], counts=tally.counts[[0, -1]])
        return _Batch(tally, np.asarray(np.bincount(pool.cell, selected), dtype=float))

    def sums(batch: _Batch) -> dict[str, Floats]:
        tally = batch.tally
        # A batch without any spread has a unit of 1, which must not count.
        extremes = np.array([-tally.values[0], tally.values[-1], tally.variance > 0]) * tally.unit
        totals = np.array([tally.mean * tally.rows, tally.rows])
        return _sums(tally, groups) | {
            "selected": batch.selected,
            "totals": totals,
            "extremes": extremes,
        }

    with kept(survey, tallied) as batches:
        found, size = batches.totals(sums, largest="extremes"), survey.cells.size
        (below, above, unit), (mass, rows) = found["extremes"], found["totals"]
        unit = float(unit) or 1.0
        if rows != survey.cells.rows:
            raise changed()
        yield Summed(
            _Cells(np.zeros(len(size), np.intp), np.arange(len(size)), size, batches=batches),
            found["sums"] / unit,
            found["squares"] / unit**2,
            np.array([-below, above]) / unit,
            np.ones(2, dtype=np.intp),
            unit,
            float(mass / rows),
            count=lists,
            chance=found["chance"] / unit**2,
            selected=found["selected"],
            groups=groups,
            batches=batches,
        )


def _sums(tally: Tally, groups: Groups) -> dict[str, Floats]:
    """On the measure's own scale, since each batch has another unit."""
    return {
        "sums": tally.parts.by_cell(tally.sums * tally.unit),
        "squares": tally.parts.by_cell(tally.squares * tally.unit**2),
        "chance": tally.by_chance(groups) * tally.unit**2,
    }
