"""A fitted mixture model: its tables, its posterior and its files."""

import itertools
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from feargen.analysis.mixture import arviz_groups, groups
from feargen.analysis.mixture.bounds import on_bounds
from feargen.analysis.mixture.covariates import Design
from feargen.analysis.mixture.data import ModelData
from feargen.analysis.mixture.diagnostics import Diagnostics
from feargen.analysis.mixture.effects import effects_table
from feargen.analysis.mixture.options import Progress, Sampling, check_threshold
from feargen.analysis.mixture.parameters import PARAMETERS, POPULATION_PARAMETERS
from feargen.analysis.mixture.posterior import Posterior
from feargen.analysis.mixture.predictions import Predictor
from feargen.analysis.mixture.sampler import Draws, sample
from feargen.analysis.mixture.spec import ModelSpec
from feargen.files import result_folder, write_table

if TYPE_CHECKING:
    import xarray as xr

FIT_FILES = ("posterior.nc", "participants.csv", "population.csv", "fit.json")


@dataclass(frozen=True, repr=False)
class MixtureFit:
    """What `fit_mixture` returns. Tables and `posterior` are in the units of the user's scale and stimuli."""

    data: ModelData
    design: Design
    draws: Draws
    seed: int
    allocation_threshold: float
    notes: list[str] = field(default_factory=list)
    named_people: list[str] = field(default_factory=list)  # also those whom a note names as left out

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        return f"<MixtureFit: model {self.spec.name}, {len(self.data.participants)} people, {state}>"

    @property
    def spec(self) -> ModelSpec:
        return self.data.spec

    @property
    def diagnostics(self) -> Diagnostics:
        return self.draws.diagnostics

    @property
    def converged(self) -> bool:
        return self.diagnostics.converged

    @property
    def bound_notes(self) -> list[str]:
        """What it means that a parameter sits on a bound of its prior, for each that does."""
        return list(on_bounds(self.data, self.draws).values())

    @property
    def labels(self) -> dict[str, str]:
        """Plain words for each row of `population`, each outcome of `effects`, and each person parameter."""
        words = {group.name: group.label for group in self.spec.groups}
        labels = {name: each.label.capitalize() for name, each in PARAMETERS.items()}
        labels |= {f"p_{name}": f"Share of {label}" for name, label in words.items()}
        for name in self.draws.population:
            axes = self.axes_of(name)
            for place in itertools.product(*axes.values()):
                label = POPULATION_PARAMETERS[name].label
                if "latent_group" in axes:
                    label += f" of {words[place[-1]]}"
                if "term" in axes:
                    label += f" ({place[0]})"
                labels["_".join([name, *place])] = label
        return labels

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Each person's posterior probability of each of the model's groups."""
        shares = {
            name: (self.draws.groups == index).mean(axis=(0, 1))
            for index, name in enumerate(self.spec.group_names)
        }
        return pd.DataFrame(shares, index=pd.Index(self.data.participants, name="participant"))

    def allocate(self, threshold: float | None = None) -> pd.Series:
        """Each person's group, or `unknown` below the threshold; all missing if the fit has not converged."""
        threshold = self.allocation_threshold if threshold is None else threshold
        check_threshold(threshold)
        # Without ratings, a person's probabilities only repeat those of the population.
        sure = (self.probabilities.max(axis=1) >= threshold) & (self.data.rating_counts > 0)
        labels = self.probabilities.idxmax(axis=1).where(sure, groups.UNKNOWN).rename("group")
        return labels if self.converged else labels.mask(labels.notna())

    def person_draws(self, parameter: str) -> np.ndarray:
        """Draws of a person parameter such as `alpha` or `perceptual_weight`, by chain, draw and person."""
        values = self.draws.values[:, :, list(PARAMETERS).index(parameter)]
        return values.astype(float) * self.data.units.factor(parameter)

    def population_draws(self, parameter: str) -> np.ndarray:
        """Draws of a population parameter such as `pi` or `alpha_mu`, by chain and draw."""
        return self.draws.population[parameter] * self.data.units.factor(parameter)

    @cached_property
    def participants(self) -> pd.DataFrame:
        """One row a person: group probabilities, the label, and a summary of each parameter."""
        table = self.probabilities.reindex(columns=[group.name for group in groups.GROUPS], fill_value=0.0)
        columns: dict[str, Any] = {"group": self.allocate()}
        for name in self.spec.reported_parameters:
            draws = self.person_draws(name).reshape(-1, len(table))
            columns[f"{name}_mean"] = draws.mean(axis=0)
            median, lower, upper = np.quantile(draws, [0.5, 0.025, 0.975], axis=0)
            columns |= {f"{name}_median": median, f"{name}_lower_95": lower, f"{name}_upper_95": upper}
        columns["n_ratings"] = self.data.rating_counts.astype(int)
        columns["probability_error"] = self.diagnostics.group_error.max(axis=1)
        first = ["group", "alpha_mean", "lambda_mean", "n_ratings"]
        return table.add_prefix("p_").assign(**dict.fromkeys(first) | columns).reset_index()

    @cached_property
    def population(self) -> pd.DataFrame:
        """One row a population parameter, with its 95% equal-tailed interval and its diagnostics."""
        rows = []
        for name in self.draws.population:
            draws, labels = self.population_draws(name), list(self.axes_of(name).values())
            for place in np.ndindex(draws.shape[2:]):
                values = draws[:, :, *place]
                label = "_".join([name, *(axis[index] for axis, index in zip(labels, place, strict=True))])
                rows.append((label, values.mean(), values.std(ddof=1), *np.quantile(values, [0.025, 0.975])))
        table = pd.DataFrame(rows, columns=["parameter", "mean", "sd", "lower_95", "upper_95"])
        return table.assign(ess_bulk=self.diagnostics.ess_bulk, r_hat=self.diagnostics.r_hat)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """One row for each contrast of a covariate and each outcome; empty without covariates."""
        flat = {name: np.concatenate(draws) for name, draws in self.draws.population.items()}
        return effects_table(self.spec, self.design, flat)

    @cached_property
    def predictor(self) -> Predictor:
        """Expected and replicated ratings, learning curves and similarity curves."""
        return Predictor(self.data, self.draws.values, self.seed)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row a trial: the expected and the predicted rating with 95% intervals, and the residual."""
        return self.predictor.table()

    @cached_property
    def posterior(self) -> "xr.DataTree":
        """The draws as ArviZ takes them. `group` counts from 0 along the coordinate `latent_group`."""
        return arviz_groups.as_tree(arviz_groups.fit_groups(self))

    def posterior_with_ratings(self) -> "xr.DataTree":
        """`posterior` with the groups for `arviz.loo` and predictive plots: 8 bytes a rating and draw."""
        return arviz_groups.as_tree(arviz_groups.fit_groups(self) | arviz_groups.rating_groups(self))

    def without(
        self, rows: np.ndarray, seed: int, sampling: Sampling | None = None, progress: Progress | None = None
    ) -> "MixtureFit":
        """The same model fitted anew, with the ratings in these rows of `data.table` hidden.

        Nobody reports its population, so twice the usual Monte Carlo error will do.
        """
        data = self.data.holding_out(rows)
        posterior = Posterior(data, self.design.matrix.to_numpy())
        draws = sample(posterior, sampling or Sampling(), seed, progress, slack=2)
        return replace(self, data=data, draws=draws, seed=seed, notes=[])

    @property
    def record(self) -> dict[str, Any]:
        """What was fitted and how, as plain data."""
        units, (chains, draws, people) = self.data.units, self.draws.groups.shape
        return {
            "model": self.spec.name,
            "groups": self.spec.group_names,
            "similarity": self.spec.similarity,
            "similarity_cutoff": self.spec.similarity_cutoff,
            "lambda_cutoff": self.spec.decay_cutoff * units.factor("lambda"),
            "levels_off": self.spec.levels_off,
            "allocation_threshold": self.allocation_threshold,
            "formula": self.design.formula,
            "effects_on": list(self.spec.effects_on),
            "priors": {name: str(self.spec.prior(name)) for name in self.draws.population},
            "scale": [units.scale_min, units.scale_max],
            "rating_step": units.rating_step,
            "span": units.span,
            "participants": people,
            "seed": self.seed,
            "chains": chains,
            "draws": draws,
            "sweeps": self.draws.sweeps,
            "converged": self.converged,
            "diagnostics": str(self.diagnostics),
            "on_prior_bounds": list(on_bounds(self.data, self.draws)),
            "notes": self.notes,
            "versions": {name: version(name) for name in ("feargen", "numba", "numpy")},
        }

    def save(self, out: str | Path, *, predictions: bool = False) -> None:
        """Write `posterior.nc`, `participants.csv`, `population.csv`, `fit.json` and any `effects.csv`."""
        with result_folder(out, "fit", participants=self.named_people or self.data.participants) as folder:
            self.write_into(folder, predictions=predictions)

    def write_into(self, folder: Path, *, predictions: bool = False) -> None:
        """Write the files of `save` into a scratch folder that is part of a larger result."""
        folder.mkdir(exist_ok=True)
        (folder / "posterior.nc").write_bytes(arviz_groups.as_netcdf(arviz_groups.fit_groups(self)))
        tables = {"participants": self.participants, "population": self.population}
        if self.design.contrasts:
            tables["effects"] = self.effects
        if predictions:
            tables["predictions"] = self.predictions
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv", float_format="%.6g")
        (folder / "fit.json").write_text(json.dumps(self.record, indent=2) + "\n", encoding="utf-8")

    def axes_of(self, parameter: str) -> dict[str, list[str]]:
        """The names and labels of a population parameter's axes after chain and draw."""
        axes = {"term": list(self.design.matrix.columns)} if parameter.endswith("_effect") else {}
        return axes | ({"latent_group": self.spec.group_names} if parameter in ("pi", "group_effect") else {})
