"""Whether a study's ratings level off near the ends of the scale, as the published model assumes.

Most real people's do not: the surer they are, the more often they give the very end. The two forms differ by
hundreds in log evidence wherever the choice matters, so one is chosen for the study and the other dropped.
"""

from dataclasses import replace

import numpy as np

from feargen.analysis.mixture.data import ModelData
from feargen.analysis.mixture.posterior import Posterior
from feargen.analysis.mixture.proposals import ProposalFitter
from feargen.analysis.mixture.sampler import threads, typical_population

_MOST_PEOPLE = 16
# In log evidence a person. It is the price of the rarer form, and well above the estimate's own error.
_CLEAR_GAIN = 2.5


def with_best_levelling(data: ModelData, cores: int | None) -> ModelData:
    """The data for the form of the robust model that has the greater evidence."""
    if not data.spec.variant.robust:
        return data
    count = len(data.participants)
    some = data.of_people(np.linspace(0, count - 1, min(count, _MOST_PEOPLE)).round().astype(int))
    some = replace(some, spec=replace(some.spec, covariate_count=0, effects_on=()))
    evidence = []
    with threads(cores) as map_:
        for levels_off in (False, True):
            posterior = Posterior(_with_form(some, levels_off), np.empty((len(some.participants), 0)))
            fitter = ProposalFitter(posterior, np.random.SeedSequence(0))
            fitter.climb(typical_population(some.spec).values, 1.3, map_)
            evidence.append(fitter.log_evidence.mean())
    return _with_form(data, bool(evidence[1] - evidence[0] > _CLEAR_GAIN))


def _with_form(data: ModelData, levels_off: bool) -> ModelData:
    spec = replace(data.spec, levels_off=levels_off)
    return replace(data, spec=spec, trials=data.trials._replace(levels_off=levels_off))
