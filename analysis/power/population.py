"""The population that simulated people come from: the default, a TOML file, or an earlier fit."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.mixture.options import DEFAULT_MODEL
from feargen.analysis.mixture.parameters import POPULATION_PARAMETERS
from feargen.analysis.mixture.spec import ModelSpec, model_spec
from feargen.analysis.mixture.units import Units
from feargen.analysis.tables.formats import open_sheet
from feargen.errors import FeargenError, note
from feargen.protocols import Protocol
from feargen.records import PERCEIVED, rating_column
from feargen.text_files import known_keys, read_toml

# As in Experiment 2 of Yu et al. (2023), like the typical values in the table of parameters.
DEFAULT_SHARES = {"non_learner": 0.11, "overgeneralizer": 0.10, "physical": 0.32, "perceptual": 0.47}
_FEWEST_LEARNERS = 5
_SHARES_OFF_BY = 0.021  # Four shares, each rounded to two decimals.


@dataclass(frozen=True)
class Population:
    """A model, and the values of its population parameters in the model's units."""

    spec: ModelSpec
    values: dict[str, np.ndarray]

    def for_protocol(self, protocol: Protocol) -> "Population":
        """Where a protocol does not ask what people perceive, perceptual people pass for physical ones."""
        if not self.spec.perceives or PERCEIVED in map(rating_column, protocol.rating_windows):
            return self
        shares = dict(zip(self.spec.group_names, self.values["pi"], strict=True))
        shares["physical"] += shares.pop("perceptual")
        spec = self.spec.without_perception()
        values = {name: self.values[name] for name in _parameters(spec)}
        return Population(spec, values | {"pi": np.array(list(shares.values()))})

    def in_units(self, units: Units) -> dict[str, float]:
        """The values as `population.csv` names and reports them."""
        shares = {
            f"pi_{name}": float(share)
            for name, share in zip(self.spec.group_names, self.values["pi"], strict=True)
        }
        return shares | {
            name: float(self.values[name]) * units.factor(name) for name in _parameters(self.spec)
        }


def protocol_units(protocol: Protocol) -> Units:
    scale = protocol.expectancy_scale
    return Units(scale.minimum, scale.maximum, protocol.span, rating_step=1)


def read_population(source: str | Path | None, model: str | None, units: Units) -> Population:
    """`source` is a TOML file in `units`, the folder of a fit, or None for the default."""
    if source is not None and Path(source).is_dir():
        return _from_fit(Path(source), model)
    spec = model_spec(model or DEFAULT_MODEL)
    if source is None:
        return _population(spec, {}, units, "The default population")
    keys = [*(f"pi_{name}" for name in spec.group_names), *_parameters(spec)]
    return _population(spec, known_keys(Path(source), read_toml(Path(source)), keys), units, str(source))


def read_fit_table(path: Path, labels: list[str]) -> pd.DataFrame:
    """The text columns `labels` and the posterior `mean` of a table that `feargen fit` wrote."""
    sheet = open_sheet(path, [*labels, "mean"])
    if not sheet.has([*labels, "mean"]):
        raise FeargenError(
            f"{path} needs the columns {', '.join(labels)} and mean, as feargen fit writes it."
        )
    columns = {name: sheet.text(str(sheet.find(name))) for name in labels}
    return pd.DataFrame(columns | {"mean": sheet.numbers(str(sheet.find("mean")), required=True)})


def _from_fit(folder: Path, model: str | None) -> Population:
    try:
        record = json.loads((folder / "fit.json").read_bytes())
        spec = model_spec(
            record["model"], similarity=record["similarity"], similarity_cutoff=record["similarity_cutoff"]
        )
        spec = replace(spec, levels_off=bool(record.get("levels_off")))
        units = Units(record["scale"][0], record["scale"][1], record["span"], rating_step=1)
        converged, groups = record["converged"], record["groups"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FeargenError(
            f"{folder} has no readable fit.json. Give the folder that feargen fit wrote, or a TOML file."
        ) from error
    if not converged:
        raise FeargenError(
            f"The fit in {folder.name} has not converged. Fit again with a larger --max-sweeps."
        )
    if model not in (None, spec.name):
        raise FeargenError(
            f"{folder} holds a fit of the model {spec.name}, whose population does not suit {model}. "
            f"Leave out --model, or fit those data with --model {model}."
        )
    if absent := [name for name in spec.group_names if name not in groups]:
        note(f"The fit in {folder.name} has no {' or '.join(absent)} group, so no simulated person is in it.")
        spec = spec.without_perception()
    path = folder / "population.csv"
    means = read_fit_table(path, ["parameter"]).set_index("parameter")["mean"].to_dict()
    if missing := [
        name for name in (*_parameters(spec), *(f"pi_{name}" for name in groups)) if name not in means
    ]:
        raise FeargenError(f"{path} has no row for {missing[0]}. Run feargen fit again.")
    if record.get("participants", math.inf) * (1 - means.get("pi_non_learner", 0)) < _FEWEST_LEARNERS:
        note(
            f"The fit in {folder.name} has fewer than {_FEWEST_LEARNERS} learners, so simulated learners "
            "follow the priors more than those data."
        )
    return _population(spec, means, units, str(path))


def _parameters(spec: ModelSpec) -> list[str]:
    """The population parameters that are one number each."""
    return [name for name, shape in spec.shapes.items() if not shape]


def _population(spec: ModelSpec, given: dict[str, Any], units: Units, source: str) -> Population:
    def number(key: str) -> float:
        value = given[key]
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise FeargenError(f"{source}, key {key}: give a number such as 0.25, without quotes.")
        return float(value)

    keys = [f"pi_{name}" for name in spec.group_names]
    shares = np.array([DEFAULT_SHARES.get(name, 0.0) for name in spec.group_names])
    if given.keys() & set(keys):
        shares = np.array([number(key) if key in given else 0.0 for key in keys])
        if shares.min() < 0 or abs(shares.sum() - 1) > _SHARES_OFF_BY:
            raise FeargenError(
                f"{source}: {', '.join(keys)} must be shares that add up to 1, "
                f"and they add up to {shares.sum():g}."
            )
    values = {"pi": shares / shares.sum()}
    for name in _parameters(spec):
        value = number(name) / units.factor(name) if name in given else spec.typical(name)
        low, high = POPULATION_PARAMETERS[name].allowed
        if not low < value < high:
            below = f" and below {high:g}" if math.isfinite(high) else ""
            raise FeargenError(f"{source}, key {name}: it must be above {low:g}{below}.")
        values[name] = np.array(value)
    return Population(spec, values)
