"""Run every gradient analysis that a data set supports."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.gradients.anova import anova_name, anova_rows, complete_cases, shared_stimuli
from feargen.analysis.gradients.between import is_number
from feargen.analysis.gradients.cells import TEST, Analysis, with_values
from feargen.analysis.gradients.contrasts import contrast_rows
from feargen.analysis.gradients.covariate import as_compared, as_shown, choose_covariate
from feargen.analysis.gradients.data import GradientData, read_gradients
from feargen.analysis.gradients.fits import METHODS, method_name
from feargen.analysis.gradients.indices import (
    gradient_indices,
    index_tests,
    reliability_rows,
    session_indices,
)
from feargen.analysis.gradients.means import mean_rows
from feargen.analysis.gradients.mixed_tables import mixed_designs, mixed_tables
from feargen.analysis.gradients.phases import phase_analyses
from feargen.analysis.gradients.results import GradientResults, as_frames
from feargen.analysis.gradients.retest import change_rows, retest_rows
from feargen.analysis.gradients.shape import shape_rows
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.analysis.tables.trials import Table
from feargen.errors import TooLittleDataError, collect_notes, if_supported, note

type Tables = dict[str, Any]


def fit_gradients(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    covariates: Table | None = None,
    scores: Table | Iterable[Table] | None = None,
    covariate: str | None = None,
    factor: bool = False,
    within: str | Iterable[str] = (),
    outcome: str | None = None,
    method: str | None = None,
    formula: str | Iterable[str] = (),
    signed: bool = False,
    curves: bool = False,
    seed: int = 1,
    pool: bool = False,
) -> GradientResults:
    """Test the gradients and the other phases: ANOVAs, contrasts, shape, indices and mixed models.

    What the data cannot support is left out, with its reason in the result's `notes`.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`, or one table of `participant, d, y[, u]`.
    covariates
        A table with one row a person.
    scores
        Tables of further outcomes with one row a trial, such as `feargen score` writes.
    covariate
        The column, of `covariates` or of the input, that is `u` in the models of Vanbrabant et al. (2015).
        By default it is the only column of `covariates`, or else a column named `u`.
    factor
        Read the covariate's numbers as names of groups. Text always is.
    within
        Columns that vary within people, such as "block", or "third" or "half" for parts of the test.
    outcome
        The column to analyse. By default, expectancy.
    method
        "ml" or "reml". By default both are fitted.
    formula
        One or more models of your own in lme4's notation, which are numbered from 8.
    signed
        Keep the side of the CS+ in the mixed models' `d`.
    curves, seed
        Also fit each person's peak, height and two widths, by sampling from this seed.

    Raises
    ------
    FeargenError
        If the input, the covariate, a factor or a formula cannot be read.
    """
    methods = METHODS if method is None else (method_name(method),)
    with collect_notes() as notes:
        record = read_record(
            inputs, mapping=mapping, pool=pool, covariates=covariates, scores=scores, allow_means=True
        )
        measure = record.outcome(outcome)
        data = read_gradients(record, measure.name, _listed(within), signed)
        if data.simulated:
            note("These results come from simulated data.")
        test = data.test
        rated = record.table.loc[record.table[measure.name].notna(), "participant"]
        u = choose_covariate(record.variables, covariate, factor, pd.Index(rated.unique()))
        compared = None if u is None else as_compared(u)

        means = _with_covariate(data.means(), u)
        tables: Tables = defaultdict(list, stimulus_means=means)
        if not test.rows.empty:
            cells = means
            if test.factors:
                tables["cell_means"] = cells = _with_covariate(data.means(test.factors), u)
            tables |= _models(cells, test.factors, record, u, _listed(formula), methods)
        elif not measure.name.endswith("_after"):
            note(f"The gradients of {measure.name} are left out: nobody has it in the generalization phase.")
        groups = None if compared is None else as_shown(compared)
        for analysis in _in_order_of_time(data):
            tables["means"] += mean_rows(analysis, groups)
            _add_tests(tables, shared_stimuli(analysis, compared), compared)
        if not tables["means"]:
            raise TooLittleDataError(f"There is nothing to analyse. {' '.join(notes)}")
        if not test.rows.empty:
            _add_indices_and_shape(tables, data, compared)
        if curves:
            from feargen.analysis.gradients.curves import curve_tables

            with if_supported("The fit of the curves"):
                tables |= curve_tables(test, compared, measure, data.sides, seed)
    return GradientResults(
        **as_frames(tables, test.factors),
        outcome=measure,
        covariate=None if u is None else str(u.name),
        groups=pd.Series(dtype=str) if groups is None else groups,
        within=test.factors,
        sides=data.sides,
        participants=record.participants,
        simulated=data.simulated,
        notes=notes,
    )


def outcome_names(record: StudyRecord) -> list[str]:
    """The measures that a study declares and has values of."""
    return [name for name in record.measures if record.table[name].notna().any()]


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _with_covariate(means: pd.DataFrame, u: pd.Series | None) -> pd.DataFrame:
    return means if u is None else means.assign(u=means["participant"].map(u))


def _models(
    cells: pd.DataFrame,
    within: tuple[str, ...],
    record: StudyRecord,
    u: pd.Series | None,
    formulas: list[str],
    methods: tuple[str, ...],
) -> Tables:
    if u is not None and cells["d"].min() < 0 < cells["d"].max():
        note(
            f"Distance keeps the side of the CS+, so distance × {u.name} in the mixed models is a test of "
            "tilt and not of width. The tests of shape cover both."
        )
    rows = with_values(cells.dropna())
    if u is not None and rows["u"].nunique() < 2:
        note(f"Models 3, 6 and 7 are left out: the people with a gradient do not differ in {u.name}.")
        rows = with_values(cells.drop(columns="u"))
    designs = mixed_designs(rows, within, formulas, record.variables)
    return mixed_tables(designs, methods, within, None if u is None else str(u.name))


def _in_order_of_time(data: GradientData) -> list[Analysis]:
    test = [] if data.test.rows.empty else [data.test]
    if data.trials is None:
        return test
    retest = ["session"] if "session" in data.test.factors and "session" not in data.factors else []
    return phase_analyses(data.trials, [*data.factors, *retest], test)


def _add_tests(tables: Tables, analysis: Analysis, u: pd.Series | None) -> None:
    with if_supported(anova_name(analysis)):
        cells = complete_cases(analysis, u)
        tables["anova" if analysis.name == TEST else "phase_anova"] += anova_rows(analysis, cells, u)
        tables["contrasts"] += contrast_rows(analysis, cells, u)


def _add_indices_and_shape(tables: Tables, data: GradientData, u: pd.Series | None) -> None:
    indices = gradient_indices(data.test)
    tables["indices"] = indices.reset_index()
    tables["reliability"] = reliability_rows(data.test, indices)
    if u is not None:
        tables["shape"], shape_pairs = shape_rows(shared_stimuli(data.test, u), u, data.sides)
        tables["index_tests"], index_pairs = index_tests(indices, u)
        tables["group_pairs"] = shape_pairs + index_pairs
    if data.test.rows["session"].nunique() > 1:
        tables["session_indices"] = by_session = session_indices(data.test)
        tables["retest"] = list(retest_rows(by_session, None if u is None or is_number(u) else u))
        tables["contrasts"] += change_rows(by_session, u)
