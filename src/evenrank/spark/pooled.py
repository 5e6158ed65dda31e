"""Methods that weigh all the lists together: fitted from sums, to be applied batch by batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evenrank.arrays import Floats, Ints, Keys
from evenrank.groups.mining import Groups
from evenrank.groups.tally import Parts, Tally
from evenrank.jobs.options import RerankOptions
from evenrank.methods.base import Proposal, Task
from evenrank.pool import Pool
from evenrank.spark.kept import kept
from evenrank.spark.summed import summed
from evenrank.spark.survey import Survey
from evenrank.tables.candidates import is_negated
from evenrank.ties import in_score_order

Propose = Callable[[Task], Proposal]


class _Unknown(Exception):
    """A method has asked for sums that are yet to be added up. The argument is one batch's."""


@dataclass(frozen=True, eq=False)
class _OfBatch(Task):
    known: Iterator[Floats] = field(kw_only=True)

    def overall(self, sums: Floats) -> Floats:
        if (total := next(self.known, None)) is None:
            raise _Unknown(sums.ravel())
        return total.reshape(sums.shape)


def with_sums(survey: Survey, groups: Groups, given: RerankOptions) -> Propose:
    """A method that learns of the other lists only through `Task.overall`.

    It runs on every batch as far as the first sums that are not known, and again once they are.
    """
    method, negated, known = given.method, is_negated(survey.names), list[Floats]()
    assert method is not None

    def propose(task: Task) -> Proposal:
        return method.propose(_OfBatch(task.pool, task.keys, groups, given, known=iter(known)))

    def ordered(pool: Pool) -> tuple[Pool, Keys]:
        # The other columns only order rows that are alike, which no sum can tell apart.
        pool = replace(pool, negated=negated)
        return in_score_order(pool, given.seed, lambda rows: rows.astype(np.uint64))

    def next_sums(batch: tuple[Pool, Keys]) -> dict[str, Floats]:
        try:
            propose(Task(*batch, groups, given))
        except _Unknown as asked:
            return {"sums": asked.args[0]}
        return {"sums": np.zeros(0)}

    with kept(survey, ordered) as batches:
        while found := batches.totals(next_sums):
            known.append(found["sums"])
    return propose


@dataclass(frozen=True, eq=False)
class _OfCells(Task):
    """A row for each cell, with a score of 0, and the tally of the real scores."""

    scores: Tally = field(kw_only=True)

    @cached_property
    def parts(self) -> tuple[Parts, Ints]:
        return self.scores.parts, self.pool.cell

    def tally(self, measure: Floats) -> Tally:
        return self.scores


def with_bonuses(
    survey: Survey, lists: int, groups: Groups, given: RerankOptions
) -> tuple[Propose, Sequence[str]]:
    """`divergence`, which gives a cell the same bonus in every list; and its notes."""
    assert given.method is not None
    every = np.arange(len(survey.cells))
    pool = Pool(np.zeros(len(every)), every, survey.cells, np.array([0, len(every)]), every)
    with summed(survey, lists, groups, "score", given.attention) as tally:
        task = _OfCells(pool, every.astype(np.uint64), groups, given, scores=tally)
        fitted = given.method.propose(task)
    bonus = fitted.scores
    assert bonus is not None

    def propose(task: Task) -> Proposal:
        return Proposal.from_scores(task, task.pool.score + bonus[task.pool.cell])

    return propose, fitted.notes
