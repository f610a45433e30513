"""The table of parameters. The PyMC model, the sampler, the simulator, power and the output all read it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.priors import Prior, prior

type Unit = Literal["", "per distance", "rating points"]

_SHARE, _POSITIVE, _ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


@dataclass(frozen=True)
class PopulationParameter:
    """`typical` is where chains start and what `power` simulates. The robust model may have its own."""

    name: str
    label: str
    allowed: tuple[float, float]
    prior: Prior
    typical: float = 0.0
    robust_prior: Prior | None = None
    robust_typical: float | None = None
    unit: Unit = ""


@dataclass(frozen=True)
class PersonParameter:
    """What a person has, and its distribution in the population.

    The sampler looks for a person's modes from every combination of `starts`, which are unconstrained
    coordinates. Each search keeps to its side of the `splits`: with a rate near 0 or 1, the other parameters
    often have a mode of their own. `effect` lets covariates act on the parameter.
    """

    name: str
    label: str
    meaning: str
    family: int
    population: tuple[PopulationParameter, PopulationParameter]
    starts: tuple[float, ...] = (0.0,)
    splits: tuple[float, ...] = ()
    learners_only: bool = True
    robust_only: bool = False
    effect: PopulationParameter | None = None
    unit: Unit = ""


def _median_and_spread(
    name: str,
    label: str,
    allowed: tuple[float, float],
    median: Prior,
    spread: Prior,
    typical: tuple[float, float],
    unit: Unit = "",
) -> tuple[PopulationParameter, PopulationParameter]:
    """The spread is the SD of the log, or of the log odds."""
    return (
        PopulationParameter(f"{name}_median", f"Median {label}", allowed, median, typical[0], unit=unit),
        PopulationParameter(f"{name}_spread", f"Spread of the {label}", _POSITIVE, spread, typical[1]),
    )


def _effect(name: str, label: str) -> PopulationParameter:
    return PopulationParameter(
        f"{name}_effect", f"Coefficient for the {label}", _ANY, prior("Normal", mu=0, sigma=1)
    )


def _log_normal(mu: float, sigma: float) -> Prior:
    return prior("LogNormal", mu=mu, sigma=sigma)


def _cut_normal(mu: float, sigma: float, **bounds: float) -> Prior:
    return prior("TruncatedNormal", mu=mu, sigma=sigma, **bounds)


def _uniform(lower: float, upper: float) -> Prior:
    return prior("Uniform", lower=lower, upper=upper)


_HALF_CAUCHY = prior("HalfCauchy", beta=2)

# In the order of the rows in `kernel.equations`. Typical values are rounded posterior means for Experiment 2
# of Yu et al. (2023). The robust model's priors keep its spreads, and the medians of the safety rate and the
# carry-over, away from 0. Ratings could not tell such values apart, and chains would wander among them.
# fmt: off
PERSON_PARAMETERS = (
    PersonParameter(
        "alpha", "learning rate",
        "The share of the way that a CS's strength moves toward each outcome.",
        families.BETA,
        (
            PopulationParameter(
                "alpha_mu", "Mean learning rate", _SHARE,
                prior("Beta", alpha=1, beta=1), 0.25, prior("Beta", alpha=3, beta=5), 0.15,
            ),
            PopulationParameter(
                "alpha_kappa", "Likeness of learning rates", _POSITIVE,
                _uniform(1, 10), 4.3, robust_typical=5.0,
            ),
        ),
        starts=(-2.8, -1.6, 0.3), splits=(-2.2,),
        effect=_effect("alpha", "learning rate"),
    ),
    PersonParameter(
        "lambda", "generalization rate",
        "How fast similarity falls with distance: the lower, the wider the gradient.",
        families.CUT_NORMAL,
        (
            PopulationParameter(
                "lambda_mu", "Centre of generalization rates", _ANY,
                _cut_normal(0.1, 1, lower=0), 0.03,
                _cut_normal(0.1, 0.1, lower=0), 0.035, "per distance",
            ),
            PopulationParameter(
                "lambda_sigma", "Spread of generalization rates", _POSITIVE,
                _uniform(0, 1), 0.13, _log_normal(-2.5, 0.75), 0.095, "per distance",
            ),
        ),
        starts=(-0.8, 2.8), splits=(0.0,),  # From the cut-off.
        effect=_effect("lambda", "generalization rate"),
        unit="per distance",
    ),
    PersonParameter(
        "w0", "baseline",
        "The person's expectancy before any learning, in log odds.",
        families.NORMAL,
        (
            PopulationParameter(
                "w0_mu", "Mean baseline", _ANY,
                prior("Normal", mu=0, sigma=10), -1.2, prior("Normal", mu=-0.5, sigma=1.5), -0.25,
            ),
            PopulationParameter(
                "w0_sigma", "Spread of baselines", _POSITIVE, _HALF_CAUCHY, 1.5, _log_normal(0, 0.6), 0.6
            ),
        ),
        learners_only=False,
    ),
    PersonParameter(
        "w1", "response strength",
        "How strongly ratings follow what was learned.",
        families.CUT_GAMMA,  # The authors' code cuts w1 at 1, which their text leaves out.
        (
            PopulationParameter(
                "w1_shape", "Shape of response strengths", _POSITIVE,
                _HALF_CAUCHY, 1.8, _log_normal(1, 0.6), 2.0,
            ),
            PopulationParameter(
                "w1_rate", "Rate of response strengths", _POSITIVE,
                _HALF_CAUCHY, 0.28, _log_normal(-0.5, 0.75), 0.22,
            ),
        ),
        starts=(1.3,),
    ),
    PersonParameter(
        "sigma", "noise",
        "The SD of ratings around what the model expects, in the middle of the scale.",
        families.LOG_NORMAL,
        _median_and_spread(
            "sigma", "noise", _POSITIVE,
            _log_normal(0.7, 1), _log_normal(-0.8, 0.5), (2.5, 0.6), "rating points",
        ),
        starts=(0.8,), learners_only=False, robust_only=True, unit="rating points",
    ),
    PersonParameter(
        "perceptual_weight", "perceptual weight",
        "How far similarity follows what the person perceived (1) and not the physical stimulus (0).",
        families.LOGIT_NORMAL,
        _median_and_spread(
            "perceptual_weight", "perceptual weight", _SHARE,
            prior("Beta", alpha=4, beta=4),
            _cut_normal(1.5, 0.5, lower=0.5, upper=3), (0.45, 1.3),
        ),
        robust_only=True,
        effect=_effect("perceptual_weight", "perceptual weight"),
    ),
    PersonParameter(
        "safety_rate", "safety learning rate",
        "How fast the person learns that a test stimulus is never followed by the outcome.",
        families.LOGIT_NORMAL,
        _median_and_spread(
            "safety_rate", "safety learning rate", _SHARE,
            _cut_normal(0, 0.15, lower=0.002, upper=0.9), _cut_normal(1.5, 0.4, lower=1.2),
            (0.07, 2.0),
        ),
        starts=(-7.5, -3.5, 0.5), splits=(-6.0, -1.0), robust_only=True,
    ),
    PersonParameter(
        "end_use", "use of the scale's ends",
        "How readily the person gives the lowest and highest ratings; at 0.5 all points are equally wide.",
        families.LOGIT_NORMAL,
        _median_and_spread(
            "end_use", "use of the scale's ends", _SHARE,
            prior("Beta", alpha=2, beta=2), _cut_normal(1.2, 0.5, lower=0.4), (0.3, 1.3),
        ),
        learners_only=False, robust_only=True,
    ),
    PersonParameter(
        "carry_over", "carry-over",
        "The share of an unexpectedly high or low rating that carries over to the next ones.",
        families.LOG_NORMAL,  # Below 0, ratings would feed back on each other without limit.
        _median_and_spread(
            "carry_over", "carry-over", _POSITIVE,
            _cut_normal(0.15, 0.2, lower=0.03), _cut_normal(0.7, 0.15, lower=0.55), (0.26, 0.65),
        ),
        starts=(-2.0,), learners_only=False, robust_only=True,
    ),
)

PARAMETERS = {parameter.name: parameter for parameter in PERSON_PARAMETERS}

# A non-learner's w0 is their mean rating and their noise all that they do. In the robust model these have
# populations of their own, which helps to tell a non-learner from a learner at an end of the scale.
OF_NON_LEARNERS = {
    "w0": replace(
        PARAMETERS["w0"],
        population=(
            PopulationParameter(
                "w0_non_learner_mu", "Mean baseline of non-learners", _ANY, prior("Normal", mu=0, sigma=1)
            ),
            PopulationParameter(
                "w0_non_learner_sigma", "Spread of non-learners' baselines", _POSITIVE,
                _log_normal(0.3, 0.75), 0.8,
            ),
        ),
    ),
    "sigma": replace(
        PARAMETERS["sigma"],
        population=_median_and_spread(
            "sigma_non_learner", "noise of non-learners", _POSITIVE,
            _log_normal(0.7, 0.5), _cut_normal(0.6, 0.2, lower=0.3), (2.5, 0.6), "rating points",
        ),
    ),
}

# The published model has no σ for each person, but one for each of these.
SHARED_NOISES = (
    PopulationParameter(
        "sigma_learner", "Noise of learners", _POSITIVE,
        _uniform(0, 1.5), 1.45, unit="rating points",
    ),
    PopulationParameter(
        "sigma_non_learner", "Noise of non-learners", _POSITIVE,
        _uniform(1.5, 3), 2.6, unit="rating points",
    ),
)
# fmt: on
SHARES = PopulationParameter("pi", "Share", _SHARE, prior("Dirichlet", a=1), 1.0)
SHARE_EFFECT = PopulationParameter(
    "group_effect", "Coefficient for the share", _ANY, prior("ZeroSumNormal", sigma=1.5)
)

POPULATION_PARAMETERS = {
    each.name: each
    for each in (
        SHARES,
        *(each for parameter in PERSON_PARAMETERS for each in parameter.population),
        *(each for parameter in OF_NON_LEARNERS.values() for each in parameter.population),
        *SHARED_NOISES,
        SHARE_EFFECT,
        *(parameter.effect for parameter in PERSON_PARAMETERS if parameter.effect),
    )
}
UNITS = {name: each.unit for table in (PARAMETERS, POPULATION_PARAMETERS) for name, each in table.items()}
