"""Saying so when the data push a parameter against the end of its prior."""

import numpy as np

from feargen.analysis.mixture.data import ModelData
from feargen.analysis.mixture.parameters import POPULATION_PARAMETERS
from feargen.analysis.mixture.sampler import Draws

# In posterior SDs. A Normal that is cut at its peak has its median 1.1 of them from the cut.
_NEAR = 1.15
_MEANINGS = {
    ("sigma_learner", "upper"): (
        "Learners are noisier than this model allows, so it may call noisy learners non-learners. "
        "Use the labels of the robust model."
    ),
    ("sigma_non_learner", "upper"): (
        "Some people are noisier than this model allows in any group, so it is too sure that they are "
        "non-learners. Use the labels of the robust model."
    ),
    ("sigma_non_learner", "lower"): (
        "Non-learners are steadier than this model allows, so it may call steady non-learners learners. "
        "Use the labels of the robust model."
    ),
    ("alpha_kappa", "upper"): (
        "Learning rates may be more alike than their estimates suggest. A priors file can raise the bound."
    ),
    ("alpha_kappa", "lower"): (
        "Learning rates may differ more than their estimates suggest. A priors file can lower the bound."
    ),
}
_TOO_NOISY = (
    "People are noisier than this model allows, so its labels are too sure. "
    "Use the labels of the robust model."
)
_IN_GENERAL = "The data ask for a value beyond it, so the prior sets this estimate. Widen the prior."


def on_bounds(data: ModelData, draws: Draws) -> dict[str, str]:
    """What to say of each parameter that sits on a bound of its prior.

    A bound of 0 only fixes a sign, and the robust model's own bounds lie where ratings show no difference.
    """
    if not draws.diagnostics.converged:
        return {}
    spec, notes = data.spec, {}
    model = "published model" if spec.name == "paper" else f"{spec.name} model"
    for name, values in draws.population.items():
        arguments = dict(spec.prior(name).arguments)
        label, meanings = POPULATION_PARAMETERS[name].label.lower(), _MEANINGS
        if name == "sigma_learner" and all(group.learns for group in spec.groups):
            label, meanings = "noise", {(name, "upper"): _TOO_NOISY}
        for end in ("lower", "upper"):
            bound = arguments.get(end)
            matters = (name, end) in meanings or name in dict(spec.changed_priors)
            if bound and matters and abs(np.median(values) - bound) < _NEAR * values.std():
                notes[name] = (
                    f"In the {model}, the {label} sits on the {end} bound of its prior, "
                    f"{bound * data.units.factor(name):.3g}. {meanings.get((name, end), _IN_GENERAL)}"
                )
    return notes
