"""The audit on Spark: the cluster takes the sums, and the driver judges them as ever."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from evenrank.arrays import Floats
from evenrank.groups.measures import measured
from evenrank.groups.tally import Tally
from evenrank.jobs.audit import Audit
from evenrank.jobs.options import AuditOptions
from evenrank.jobs.run import Run
from evenrank.spark.batches import count_lists
from evenrank.spark.frames import on_spark
from evenrank.spark.histogram import Histogram
from evenrank.spark.summed import summed
from evenrank.spark.survey import Survey


def audit(df: DataFrame, **options: Any) -> Audit:
    """As `evenrank.audit`, for a Spark data frame. Groups' best and median positions are None."""
    given = AuditOptions.of(options)
    with on_spark(), ExitStack() as held:
        survey = Survey.of(df, given)
        groups, lists = given.groups_of(survey.cells), count_lists(survey)
        selected: Floats | None
        if lists == 1:
            tally, selected = _one_list(survey, given)
        else:
            sums = summed(survey, lists, groups, given.measure, given.attention)
            tally = held.enter_context(sums)
            selected = tally.selected
        if survey.selected is not None:
            selected = survey.selected
        elif not (given.top or given.measure == "selection"):
            selected = None
        found = Audit(tally, groups, given, survey.about, selected, None, Run("audit", given))
        found._verdicts  # noqa: B018 (with many lists this needs what the executors hold)
    return found


def _one_list(survey: Survey, given: AuditOptions) -> tuple[Tally, Floats]:
    frame, extent, measure = survey.frame, survey.extent, given.measure
    if given.selected and (measure == "selection" or not given.order):
        frame, extent = frame.withColumn("score", sql.col("selected").cast("double")), (0, 1, 2)
        measure = "score" if measure == "selection" else measure
    found = Histogram.of(frame, survey.cells, extent, given.attention)
    starts, (parts, part) = np.array([0, len(found.rows)]), found.parts()

    def values(measure: str) -> Floats:
        # The rows of a bin share its positions, as tied rows do.
        scores = found.mean if measure == "score" else found.edges[found.bin]
        return measured(scores, starts, measure, given.attention, found.rows)

    tally = Tally.of(values(measure), starts, parts, part)
    if measure == "score":
        within = parts.total(part, found.variance) / tally.unit**2
        tally = replace(tally, squares=tally.squares + within)
    return replace(tally, residuals=None), parts.total(part, values("selection"))
