"""A fit in ArviZ's layout: as an xarray tree, or as the bytes of a netCDF file."""

import io
import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

    from feargen.analysis.mixture.results import MixtureFit

type Variables = dict[str, tuple[tuple[str, ...], Any]]

_DRAWS = ("chain", "draw")


@dataclass(frozen=True)
class Group:
    variables: Variables
    coordinates: Variables
    attributes: dict[str, Any] = field(default_factory=dict)


def fit_groups(fit: "MixtureFit") -> dict[str, Group]:
    by_person = (*_DRAWS, "participant")
    variables: Variables = {
        name: (by_person, fit.person_draws(name)) for name in fit.spec.reported_parameters
    }
    variables["group"] = (by_person, fit.draws.groups)
    coordinates = _draw_coordinates(fit) | {"participant": (("participant",), fit.data.participants)}
    for name in fit.draws.population:
        variables[name] = ((*_DRAWS, *fit.axes_of(name)), fit.population_draws(name))
        coordinates |= {axis: ((axis,), labels) for axis, labels in fit.axes_of(name).items()}
    attributes = {
        "inference_library": "feargen",
        "converged": int(fit.converged),
        "fit": json.dumps(fit.record),
    }
    observed = fit.data.table.loc[fit.data.table["fitted"], "expectancy"].to_numpy()
    return {
        "posterior": Group(variables, coordinates, attributes),
        "observed_data": Group({"expectancy": (("rating",), observed)}, _rating_coordinates(fit)),
    }


def rating_groups(fit: "MixtureFit") -> dict[str, Group]:
    """Each rating's log likelihood, and a new rating in its place, in every draw."""
    fitted, rng = fit.data.table["fitted"].to_numpy(), np.random.default_rng(fit.seed)
    shape = (*fit.draws.groups.shape[:2], fitted.sum())
    logs, ratings = np.empty(shape, np.float32), np.empty(shape, np.float32)
    ends = np.append(0, fit.data.rating_counts.cumsum())
    for person in range(len(fit.data.participants)):
        responses, own = fit.predictor.responses(person), fitted[fit.data.rows_of(person)]
        for whole, part in ((logs, responses.log_likelihoods), (ratings, responses.new_ratings(rng))):
            whole[..., ends[person] : ends[person + 1]] = part[own].T.reshape(*shape[:2], own.sum())
    coordinates = _draw_coordinates(fit) | _rating_coordinates(fit)
    return {
        name: Group({"expectancy": ((*_DRAWS, "rating"), values)}, coordinates)
        for name, values in (("log_likelihood", logs), ("posterior_predictive", ratings))
    }


def _draw_coordinates(fit: "MixtureFit") -> Variables:
    return {
        axis: ((axis,), np.arange(size)) for axis, size in zip(_DRAWS, fit.draws.groups.shape, strict=False)
    }


def _rating_coordinates(fit: "MixtureFit") -> Variables:
    rated = fit.data.table[fit.data.table["fitted"]]
    places = {
        "rating": np.arange(len(rated)),
        "person": pd.Index(fit.data.participants).get_indexer(rated["participant"]),
        "session": rated["session"].to_numpy(),
        "trial": rated["trial"].to_numpy(),
    }
    return {name: (("rating",), values) for name, values in places.items()}


def as_tree(groups: dict[str, Group]) -> "xr.DataTree":
    import xarray as xr

    return xr.DataTree.from_dict(
        {
            name: xr.Dataset(group.variables, group.coordinates, group.attributes)
            for name, group in groups.items()
        }
    )


def as_netcdf(groups: dict[str, Group]) -> bytes:
    """Built in memory, because HDF5 crashes on a full disk; and without xarray, which is slow to import."""
    import h5netcdf
    import h5py

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for name, group in groups.items():
            node = file.create_group(name)
            node.dimensions = {axes[0]: len(labels) for axes, labels in group.coordinates.values()}
            node.attrs.update(group.attributes)
            for key, (axes, values) in (group.coordinates | group.variables).items():
                is_text = isinstance(values, list)
                dtype = h5py.string_dtype() if is_text else values.dtype
                node.create_variable(key, axes, dtype, np.array(values, object) if is_text else values)
            if extra := [key for key in group.coordinates if key not in node.dimensions]:
                node.attrs["coordinates"] = " ".join(extra)
    return content.getvalue()
