"""One scored response, of either measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from feargen.errors import FeargenError

NOT_RECORDED = "not recorded"
GAP = "gap in the recording"
CLIPPED = "clipped"
FLAT = "no signal"


@dataclass(frozen=True)
class Response:
    """Times count from the event. A rejected response keeps what was measured, so that it can be accepted.

    `trace` is the smoothed signal less its level before the event, at the measure's `trace_times_s`.
    """

    amplitude: float = np.nan
    onset_s: float = np.nan
    peak_s: float = np.nan
    rejected: str = ""
    corrected: str = ""
    trace: np.ndarray = field(default_factory=lambda: np.empty(0))


def response_table(responses: Sequence[Response]) -> pd.DataFrame:
    columns = ("amplitude", "onset_s", "peak_s")
    table = pd.DataFrame({name: [getattr(each, name) for each in responses] for name in columns}, dtype=float)
    rejected = pd.Series([response.rejected for response in responses], dtype=str)
    return table.mask(rejected != "", axis="index").assign(rejected=rejected)


def numbers(values: ArrayLike, name: str) -> np.ndarray:
    """An argument as one row of floats."""
    try:
        array = np.asarray(values)
        array = np.atleast_1d(np.squeeze(array if array.dtype.kind == "f" else array.astype(float)))
    except (TypeError, ValueError) as error:
        raise FeargenError(f"{name} must hold numbers only ({error}).") from error
    if array.ndim != 1:
        raise FeargenError(f"{name} must be one row of numbers, not an array of shape {array.shape}.")
    return array


def check_rate(rate_hz: float, least_hz: float, measure: str) -> None:
    if not least_hz <= rate_hz <= 1e6:
        raise FeargenError(
            f"{measure} cannot be scored at {rate_hz:g} samples a second; it takes at least {least_hz:g}. "
            "Check the sampling rate."
        )
