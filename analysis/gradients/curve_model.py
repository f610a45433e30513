"""The hierarchical model of the curves, in PyMC."""

import logging
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from feargen.analysis.gradients.moments import Array

CHAINS, TUNE, DRAWS = 4, 500, 750
# As a share of the gap between stimuli. Any narrower curve is at its floor by the next stimulus too.
NARROWEST = 1 / 3

# Each person has these on an unbounded scale; `natural` says what they mean. The priors are of the
# population: the centre and SD of its mean, and the scale of the half-normal on the SD between people.
PRIORS = {
    "peak": (0.0, 0.5, 0.3),
    "height": (0.5, 1.5, 1.0),
    "width_minus": (-1.0, 1.0, 0.8),
    "width_plus": (-1.0, 1.0, 0.8),
    "noise": (-2.0, 1.0, 0.5),
}
PARAMETERS = ("peak", "height", "width_minus", "width_plus")


@dataclass(frozen=True)
class CurveData:
    """The ratings of each person and stimulus, as shares of `size` above `floor`.

    A rating at an end of its scale says only that the response was at least that extreme, so it is counted
    apart. The others enter through their number, mean and sum of squares.
    """

    person: NDArray[np.intp]
    position: Array
    count: Array
    mean: Array
    squares: Array
    at_floor: Array
    at_ceiling: Array
    design: Array  # as in Between
    floor: float
    size: float
    is_bounded: bool

    @classmethod
    def of(cls, rows: pd.DataFrame, design: Array, scale: tuple[float, float] | None) -> Self:
        floor, top = scale or (0.0, float(np.sqrt((rows["y"] ** 2).mean())))
        y = (rows["y"] - floor) / (top - floor)
        low, high = (y <= 0) & bool(scale), (y >= 1) & bool(scale)
        parts = pd.DataFrame({"y": y.mask(low | high), "low": low, "high": high})
        cells = parts.groupby([rows["participant"].cat.codes.astype(np.intp), rows["position"]])
        count = cells["y"].count()
        return cls(
            person=count.index.get_level_values(0).to_numpy(),
            position=count.index.get_level_values(1).to_numpy(),
            count=count.to_numpy(float),
            mean=cells["y"].mean().fillna(0).to_numpy(),
            squares=(count * cells["y"].var(ddof=0)).fillna(0).to_numpy(),
            at_floor=cells["low"].sum().to_numpy(float),
            at_ceiling=cells["high"].sum().to_numpy(float),
            design=design,
            floor=floor,
            size=top - floor,
            is_bounded=bool(scale),
        )

    @property
    def span(self) -> float:
        return float(np.ptp(self.position))

    @property
    def fixed(self) -> tuple[str, ...]:
        """What stimuli on only one side of the CS+ cannot show."""
        if self.position.min() >= 0:
            return ("peak", "width_minus")
        return ("peak", "width_plus") if self.position.max() <= 0 else ()

    @property
    def free(self) -> list[str]:
        return [name for name in PARAMETERS if name not in self.fixed]


def curve(position: Any, peak: Any, width_minus: Any, width_plus: Any, maths: Any = np) -> Any:
    """The share of its height that a curve has at `position`. `maths` is NumPy or PyMC's."""
    width = maths.where(position < peak, width_minus, width_plus)
    return maths.exp(-(((position - peak) / width) ** 2) / 2)


def natural(unbounded: Any, data: CurveData, maths: Any = np) -> dict[str, Any]:
    """`PARAMETERS` in steps and in the outcome's unit, from (..., those that are free and the noise)."""
    free = {name: unbounded[..., index] for index, name in enumerate(data.free)}
    peak, height, minus, plus = (free.get(name, 0 * free["height"]) for name in PARAMETERS)

    def share(value: Any) -> Any:
        return 1 / (1 + maths.exp(-value))

    narrowest = NARROWEST * np.diff(np.unique(data.position)).min()
    # The paper's bounds: the peak within half the stimuli's range of the CS+, and a width within that range.
    return {
        "peak": data.span / 2 * maths.tanh(peak),
        "height": data.floor + data.size * (share(height) if data.is_bounded else maths.exp(height)),
        "width_minus": narrowest + (data.span - narrowest) * share(minus),
        "width_plus": narrowest + (data.span - narrowest) * share(plus),
    }


def build_model(data: CurveData, centred: bool = False) -> Any:
    """Both forms are one model. The `centred` one samples better where ratings pin each person down."""
    import pymc as pm

    centre, doubt, spread = np.array([PRIORS[name] for name in (*data.free, "noise")]).T
    people, terms = data.design.shape
    with pm.Model() as model:
        effects = pm.Normal("effects", np.outer(np.eye(terms)[0], centre), doubt, shape=(terms, len(centre)))
        sd = pm.HalfNormal("sd", spread)
        typical, shape = data.design @ effects, (people, len(centre))
        if centred:
            own = pm.Normal("own", typical, sd, shape=shape)
        else:
            own = pm.Deterministic("own", typical + sd * pm.Normal("deviations", shape=shape))
        values = {name: each[data.person] for name, each in natural(own, data, pm.math).items()}
        rise = (values.pop("height") - data.floor) / data.size
        expected = rise * curve(data.position, **values, maths=pm.math)
        # Without a least noise, a person whose ratings a curve can hit exactly would have no best fit.
        noise = (0.01 + pm.math.exp(own[:, -1]))[data.person]
        squares = data.squares + data.count * (data.mean - expected) ** 2
        pm.Potential("inside", (-data.count * pm.math.log(noise) - squares / (2 * noise**2)).sum())
        for end, counts, beyond in (
            ("floor", data.at_floor, -expected),
            ("ceiling", data.at_ceiling, expected - 1),
        ):
            if (some := np.flatnonzero(counts)).size:
                pm.Potential(end, (counts[some] * pm.logcdf(pm.Normal.dist(), (beyond / noise)[some])).sum())
    return model


def sample(data: CurveData, seed: int, centred: bool) -> tuple[Array, Array]:
    """Draws of the population (chain, draw, term, value) and of people (chain, draw, person, value)."""
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.ERROR)
    posterior = pm.sample(
        DRAWS,
        tune=TUNE,
        chains=CHAINS,
        target_accept=0.85,
        cores=1,  # On Windows, more would start the user's script again in each process.
        model=build_model(data, centred),
        random_seed=seed,
        progressbar=False,
        compute_convergence_checks=False,
        var_names=["effects", "own"],
    ).posterior
    return posterior["effects"].to_numpy(), posterior["own"].to_numpy()
