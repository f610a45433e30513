"""One rating of a stimulus after a phase, at the participant's pace. No shock or probe comes with it."""

import math

import numpy as np

from feargen.experiment.screen import Fixation, Rated, Showing
from feargen.experiment.station import Station
from feargen.experiment.trial import TOO_EARLY_S

_CROSS_S = 1.0
# An answer stands once it has been left alone this long. Keys need no button that way.
_TO_CORRECT_S = 2.0


def ask_rating(station: Station, index: int, planned: np.void) -> None:
    """Ask for this row of the session's ratings, and record it. If it is interrupted, it is asked anew."""
    console, scale = station.console, str(planned["scale"])
    console.wait_until(console.show(Fixation()) + _CROSS_S)
    view = Showing(
        str(planned["stimulus"]), station.scales[scale], index, scale, TOO_EARLY_S, after_phase=True
    )
    onset_s, ends_s = console.show(view), math.inf
    answer = Rated(math.nan, math.nan)
    while (event := console.next_input(ends_s)) is not None:
        if isinstance(event, Rated) and event.time_s >= onset_s + TOO_EARLY_S:
            answer, ends_s = event, event.time_s + _TO_CORRECT_S
    offset_s = console.show(Fixation())
    station.log.record_rating(
        index, onset_s=onset_s, offset_s=offset_s, rating=answer.value, rt_s=answer.time_s - onset_s
    )
