"""The other designs in a few trials each, with every kind of trial that they have."""

from functools import cache

from tests.protocols.editing import GRATINGS, edited

_BRISK = {"timing.interval_s": [0.6, 0.7]}
_PROBES = {"probe.in_stimulus_s": [0.3, 0.5], "calibration.most_shocks": 4}


@cache
def rings(stimulus_s=1.0):
    """A probe alone, the cross alone, and a rating by key on the trials without a probe."""
    phases = [
        {"kind": "habituation", "probes_alone": 1},
        {"kind": "acquisition", "cs_plus": 2, "reinforced": 2, "cs_minus": 1, "blank": 1}
        | {"probes": 1, "rated": "unprobed"},
        {"kind": "generalization", "each_class": 1, "rated": "unprobed"},
    ]
    arms = {"small": {"cs_plus": "R1", "cs_minus": "R10", "classes": {"GS": ["R5", "R6"]}}}
    timing = {"timing.stimulus_s": stimulus_s, "scales.expectancy.during_s": [0.2, stimulus_s]}
    return edited("rings", _BRISK | _PROBES | timing | {"phase": phases, "arm": arms})


@cache
def extinction(stimulus_s=1.0):
    """Two days, with ratings after a phase, and a shock without a stimulus."""
    phases = [
        {"kind": "acquisition", "cs_plus": 1, "reinforced": 1, "cs_minus": 1},
        {"kind": "extinction", "cs_plus": 1},
        {"kind": "recall", "session": 2, "cs_plus": 1, "probes": 1},
        {"kind": "reinstatement", "session": 2, "unsignalled": 2, "cs_minus": 1, "rate_after": ["fear"]},
    ]
    timing = {"timing.stimulus_s": stimulus_s, "scales.expectancy.during_s": [0.0, stimulus_s - 0.2]}
    unused = {"probe.in_interval_s": None, "scales.valence": None}
    return edited("extinction", _BRISK | _PROBES | timing | unused | {"phase": phases})


@cache
def gratings(stimulus_s=1.0):
    """Images, and a sound in place of the shock."""
    phases = [
        {"kind": "acquisition", "cs_plus": 2, "reinforced": 2, "cs_minus": 1, "rate_after": ["valence"]},
    ]
    timing = {"timing.stimulus_s": stimulus_s, "scales.expectancy.during_s": [0.2, stimulus_s]}
    unused = {"scales.arousal": None, "scales.contingency": None}
    return edited(GRATINGS, timing | unused | {"timing.interval_s": [1.5, 1.6], "phase": phases})
