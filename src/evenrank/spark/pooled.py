"""Methods that weigh all the lists together: fitted from sums, to be applied batch by batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evenrank.arrays import Floats, Ints
from evenrank.bias.models import parse_biases
from evenrank.groups.mining import Groups
from evenrank.groups.tally import Parts, Tally
from evenrank.jobs.options import RerankOptions
from evenrank.methods.base import Method, Proposal, Task
from evenrank.methods.debias import Debias
from evenrank.pool import Cells, Pool
from evenrank.spark.summed import summed
from evenrank.spark.survey import Survey

Propose = Callable[[Task], Proposal]


def pools_lists(method: Method, cells: Cells) -> bool:
    """On Spark there are no outcomes, and an assumed bias is mostly undone row by row."""
    if type(method) is Debias:
        noisy = any(bias.kind == "noise" for bias in parse_biases(method.bias))
        return noisy or bool(cells.exempt(cells.codes).any())
    return method.pools_lists(cells)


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
