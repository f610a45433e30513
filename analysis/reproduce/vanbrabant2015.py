"""The simulation of Vanbrabant et al. (2015), Tables 1 and 2, and a look-alike of its worked example."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.gradients.between import sum_coding
from feargen.analysis.gradients.mixed_model import MixedModel
from feargen.analysis.gradients.moments import Array
from feargen.analysis.gradients.repeated_measures import median_split, orthonormal, repeated_measures_anova
from feargen.errors import FeargenError
from feargen.files import result_folder, write_table

PUBLISHED_STUDIES = 1500
MOST_STUDIES = 100_000
ALPHA = 0.05
D = np.arange(10.0)
U_RANGE = (0, 10)

# Table 1: the intercept, d and u; the covariance of a person's intercept and slope; the residual variance.
FIXED_EFFECTS = (7.91871, -0.58322, -0.37375)
RANDOM_COV = np.array([[2.5324, -0.46], [-0.46, 0.1345]])
RESIDUAL_VAR = 2.4348

# Table 2: for each sample size and interaction, how often the first four of TESTS were significant.
TESTS = ("mauchly", "anova", "anova_greenhouse_geisser", "ml_wald", "reml_satterthwaite")
PUBLISHED = {
    (20, 0.00): (0.745, 0.089, 0.043, 0.033),
    (20, 0.05): (0.771, 0.195, 0.121, 0.278),
    (20, 0.10): (0.959, 0.999, 0.995, 1.000),
    (38, 0.00): (0.987, 0.107, 0.051, 0.034),
    (38, 0.05): (0.991, 0.451, 0.328, 0.521),
    (38, 0.10): (0.999, 0.869, 0.776, 0.950),
    (55, 0.00): (1.000, 0.083, 0.046, 0.031),
    (55, 0.05): (0.953, 0.365, 0.261, 0.449),
    (55, 0.10): (1.000, 0.909, 0.845, 0.985),
}

# Studies fitted at a time: enough to hide Python's overhead, few enough to stay in the processor's cache.
_BATCH = 250
_FILES = ("simulation.csv", "simulation.txt", "simulated_worked_example.csv")


@dataclass(frozen=True)
class SimulationResults:
    """`table` has a row for each condition and test: `published` and `ours`, with Monte Carlo errors."""

    table: pd.DataFrame
    studies: int
    seed: int

    def summary(self) -> str:
        """The rates side by side, with our assumptions and the differences, as plain text."""
        table = self.table
        cells = table["ours"].map("{:.3f}".format) + table["published"].map(
            " ({:.3f})".format, "ignore"
        ).fillna("")
        cells += np.where(table["differs"], "*", " ")
        wide = table.assign(cell=cells).pivot(index=["n", "gamma11"], columns="test", values="cell")
        short_names = ["Mauchly", "ANOVA", "ANOVA, GG", "ML Wald", "REML Satt."]
        null = table[table["gamma11"] == 0].groupby("test")["ours"].mean()
        lines = [
            f"Share of {self.studies:,} studies with p < {ALPHA}: ours (published). Seed {self.seed}.",
            "",
            wide[list(TESTS)].set_axis(short_names, axis=1).reset_index().to_string(index=False),
            "",
            f"Our Monte Carlo error is at most {table['ours_se'].max():.3f}.",
            f"* marks the {table['differs'].sum()} of {table['published'].count()} rates that differ from "
            "the published by over 3 standard errors.",
            f"False positives: ANOVA {null['anova']:.3f}, corrected {null['anova_greenhouse_geisser']:.3f}, "
            f"ML Wald {null['ml_wald']:.3f}, REML Satterthwaite {null['reml_satterthwaite']:.3f}.",
            f"The paper does not give the distribution of u. We draw it anew for each study from U{U_RANGE},",
            "the range of its worked example, and take d from 0 to 9. Power depends on this choice.",
            "The published power falls as n rises in places (at gamma11 = 0.10, from n = 20 to 38),",
            "which no single distribution of u can give. Nothing here is tuned to match it.",
        ]
        return "\n".join(lines)


def reproduce_vanbrabant2015(
    out: str | Path | None = None, *, studies: int = PUBLISHED_STUDIES, seed: int = 1
) -> SimulationResults:
    """Simulate the paper's nine conditions, and set its rates of significance beside ours.

    Parameters
    ----------
    out
        A folder for simulation.csv, simulation.txt and simulated_worked_example.csv. None writes nothing.
    studies
        How many studies to simulate in each condition.
    seed
        The same seed gives the same result.
    """
    if not 1 <= studies <= MOST_STUDIES:
        raise FeargenError(f"Give from 1 to {MOST_STUDIES:,} studies a condition, not {studies:,}.")
    if out is None:
        return _simulate(studies, seed)
    with result_folder(out, "vanbrabant2015", expected=_FILES) as scratch:
        results = _simulate(studies, seed)
        rates, text, example = (scratch / name for name in _FILES)
        write_table(results.table, rates)
        text.write_text(results.summary() + "\n", encoding="utf-8")
        write_table(simulate_worked_example(), example)
    return results


def simulate_studies(
    people: int, gamma11: float, studies: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw `u` (studies, people) and `y` (studies, people, stimuli) from the model of Table 1."""
    u = rng.uniform(*U_RANGE, (studies, people, 1))
    intercept, per_step, per_u = FIXED_EFFECTS
    mean = intercept + per_step * D + per_u * u + gamma11 * D * u
    return u[:, :, 0], _add_variation(mean, RANDOM_COV, RESIDUAL_VAR, rng)


def p_values(u: Array, y: Array) -> dict[str, Array]:
    """Each study's p value for each of TESTS: sphericity, then four tests of the interaction."""
    studies, people, stimuli = y.shape
    groups = sum_coding(2)[median_split(u, median_goes_high=True)]
    anova = repeated_measures_anova(y @ orthonormal(stimuli)[:, 1:], groups)
    interaction = anova.by_group
    d, u_rows = np.tile(D, people), np.repeat(u, stimuli, axis=1)
    model_3 = MixedModel(
        fixed=np.stack(np.broadcast_arrays(1.0, d, u_rows, d * u_rows), axis=2),
        y=y.reshape(studies, -1),
        random=[np.vander(d, 2, increasing=True)],
        person=np.repeat(np.arange(people), stimuli),
    )
    p = (
        anova.mauchly_p,
        interaction.p(),
        interaction.p(anova.epsilon_gg),
        model_3.fit(reml=False).p_wald[:, -1],
        model_3.fit(reml=True).p_satterthwaite[:, -1],
    )
    return dict(zip(TESTS, p, strict=True))


def simulate_worked_example(seed: int = 2015) -> pd.DataFrame:
    """Simulate `participant, d, y, u` for 52 people from the paper's final model (Table 4, Model 7).

    The real data is unpublished. The paper gives no correlation of intercept and slope for this model, so
    it is that of Table 1. `u` is a whole number from 0 to 10, and `y` is not cut off at the scale's ends.
    """
    rng = np.random.default_rng(seed)
    u = rng.integers(*U_RANGE, (52, 1), endpoint=True).astype(float)
    rescale = np.sqrt(np.array([2.82, 0.14]) / np.diag(RANDOM_COV))
    mean = 8.69 - 0.51 * D - 0.05 * D**2 - 0.29 * u + 0.09 * D * u
    y = _add_variation(mean, RANDOM_COV * np.outer(rescale, rescale), 2.24, rng)
    person, d = np.indices(y.shape).reshape(2, -1)
    columns = {"participant": [f"sim{each + 1:02}" for each in person], "d": d, "y": y.ravel().round(2)}
    return pd.DataFrame(columns | {"u": u[person, 0], "simulated": True})


def _add_variation(mean: Array, random_cov: Array, residual_var: float, rng: np.random.Generator) -> Array:
    own = rng.multivariate_normal([0, 0], random_cov, mean.shape[:-1], method="cholesky")
    return mean + own[..., :1] + own[..., 1:] * D + rng.normal(0, np.sqrt(residual_var), mean.shape)


def _simulate(studies: int, seed: int) -> SimulationResults:
    rows = []
    generators = np.random.default_rng(seed).spawn(len(PUBLISHED))
    for ((people, gamma11), published), rng in zip(PUBLISHED.items(), generators, strict=True):
        batches = [
            p_values(*simulate_studies(people, gamma11, min(_BATCH, studies - done), rng))
            for done in range(0, studies, _BATCH)
        ]
        for test, theirs in zip(TESTS, (*published, np.nan), strict=True):
            ours = np.mean(np.concatenate([batch[test] for batch in batches]) < ALPHA)
            rows.append({"n": people, "gamma11": gamma11, "test": test, "published": theirs, "ours": ours})
    table = pd.DataFrame(rows)
    for column, count in (("published", PUBLISHED_STUDIES), ("ours", studies)):
        table[f"{column}_se"] = np.sqrt(table[column] * (1 - table[column]) / count)
    table["difference"] = table["ours"] - table["published"]
    # The pooled rate keeps the error above 0 where one of the two rates is 0 or 1.
    pooled = (table["published"] * PUBLISHED_STUDIES + table["ours"] * studies) / (
        PUBLISHED_STUDIES + studies
    )
    table["difference_se"] = np.sqrt(pooled * (1 - pooled) * (1 / PUBLISHED_STUDIES + 1 / studies))
    table["differs"] = table["difference"].abs() > 3 * table["difference_se"]
    return SimulationResults(table.assign(studies=studies, seed=seed), studies, seed)
