"""Finding a stretch of time in which markers follow a session's events along one straight line.

Markers are matched by their rhythm. Their codes need only be consistent, since recorders rename them and
may be wired to some of the lines only.
"""

from dataclasses import dataclass

import numpy as np

LEAST_MATCHES = 5
_MOST_DRIFT = 1e-3
_USUAL_DRIFT = 4e-4
_LEAST_JITTER_S, _MOST_JITTER_S = 0.003, 0.015
_WINDOW = 32
_MOST_GUESSES = 400
# Beside a match this many stray markers are put up with. So a chance match far away extends nothing.
_STRAYS_A_MATCH = 4


@dataclass(frozen=True)
class Series:
    """Events or markers in order of time. A `label` is a small whole number."""

    times_s: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Stretch:
    """The `events` and `markers` that match, by index, and the line through them.

    `consistent` matches have the usual code of their kind of event. `merit` also counts what is missing.
    """

    events: np.ndarray
    markers: np.ndarray
    offset_s: float
    drift: float
    consistent: int
    merit: float

    def place[Times: (float, np.ndarray)](self, times_s: Times) -> Times:
        """From the session's clock to the recorder's."""
        return times_s * (1 + self.drift) + self.offset_s


@dataclass(frozen=True)
class Matcher:
    events: Series
    runs: np.ndarray
    markers: Series
    sample_s: float

    def best(self, events: range, markers: range) -> tuple[Stretch | None, bool]:
        """The best stretch among these, and whether the same markers fit elsewhere about as well."""
        found: list[Stretch] = []
        explained = np.zeros(len(self.markers.times_s), bool)
        # A resume starts a new clock, so a line holds for one run only.
        runs = [np.array(events)[self.runs[events] == run] for run in np.unique(self.runs[events])]
        for start in range(markers.start, markers.stop, _WINDOW // 2):
            window = np.arange(start, min(start + _WINDOW, markers.stop))
            if explained[window].mean() > 0.5:
                continue
            for run in runs:
                for pairs in self._guesses(run, window):
                    if stretch := self._grow(*pairs, run, np.array(markers)):
                        found.append(stretch)
                        explained[stretch.markers] = True
        if not found:
            return None, False
        best = max(found, key=lambda stretch: stretch.merit)
        close = [each for each in found if each.merit > best.merit - max(2, best.consistent / 10)]
        return best, any(_disagree(best, other) for other in close)

    def _guesses(self, events: np.ndarray, window: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sets of pairs of an event and a marker that lie about equally far apart."""
        markers_s = self.markers.times_s[window]
        lags_s = (markers_s[:, None] - self.events.times_s[events]).ravel()
        order = np.argsort(lags_s)
        lags_s = lags_s[order]
        width_s = min(np.ptp(markers_s) * _USUAL_DRIFT, 0.5) + 2 * (_MOST_JITTER_S + self.sample_s)
        counts = np.searchsorted(lags_s, lags_s + width_s) - np.arange(len(lags_s))
        least = max(LEAST_MATCHES, min(len(window), len(events)) / 4, 0.6 * counts.max())
        guesses: list[tuple[np.ndarray, np.ndarray]] = []
        while len(guesses) < _MOST_GUESSES and counts[first := counts.argmax()] >= least:
            marker, event = np.divmod(np.sort(order[first : first + counts[first]]), len(events))
            guesses.append((events[event], window[marker]))
            low, high = np.searchsorted(lags_s, lags_s[first] + np.array([-width_s, width_s]))
            counts[low:high] = 0
        return guesses

    def _grow(
        self, paired_events: np.ndarray, paired_markers: np.ndarray, events: np.ndarray, markers: np.ndarray
    ) -> Stretch | None:
        """Match along the line through the pairs, and draw it anew through the matches, until it stays."""
        events_s, markers_s = self.events.times_s, self.markers.times_s
        offset_s, drift = _median_line(events_s[paired_events], markers_s[paired_markers])
        for _ in range(20):
            before = len(paired_markers)
            # As tight as the markers allow, so that the line does not bend over a few dropped samples.
            errors_s = markers_s[paired_markers] - events_s[paired_events] * (1 + drift)
            jitter_s = np.clip(4 * np.median(np.abs(np.diff(errors_s))), _LEAST_JITTER_S, _MOST_JITTER_S)
            placed_s = events_s[events] * (1 + drift) + offset_s
            nearest = _nearest(placed_s, markers_s[markers])
            hits = np.abs(placed_s[nearest] - markers_s[markers]) < jitter_s + self.sample_s
            hits = _densest(hits)
            paired_events, paired_markers = events[nearest[hits]], markers[hits]
            if len(paired_markers) < LEAST_MATCHES:
                return None
            offset_s, drift = _trimmed_line(events_s[paired_events], markers_s[paired_markers])
            if len(paired_markers) == before:
                break
        labels, codes = self.events.labels[paired_events], self.markers.labels[paired_markers]
        table = np.zeros((labels.max() + 1, codes.max() + 1), int)
        np.add.at(table, (labels, codes), 1)
        consistent = int(table.max(axis=1).sum())
        # Shocks also fit the onsets of shocked trials, but would leave that stimulus's other onsets unmarked.
        spanned = self.events.labels[paired_events[0] : paired_events[-1] + 1]
        marked = np.flatnonzero(table.sum(axis=1) >= 3)
        missing = np.isin(spanned, marked).sum() - np.isin(labels, marked).sum()
        return Stretch(paired_events, paired_markers, offset_s, drift, consistent, consistent - missing / 2)


def _disagree(one: Stretch, other: Stretch) -> bool:
    _, here, there = np.intersect1d(one.markers, other.markers, return_indices=True)
    return int(np.sum(one.events[here] != other.events[there])) > len(one.markers) / 2


def _nearest(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def _densest(hits: np.ndarray) -> np.ndarray:
    """Only the hits within the run of markers that has the most hits over strays."""
    total = np.r_[0, np.cumsum(np.where(hits, _STRAYS_A_MATCH, -1))]
    end = int((total - np.minimum.accumulate(total)).argmax())
    start = int(total[: end + 1].argmin())
    kept = np.zeros_like(hits)
    kept[start:end] = hits[start:end]
    return kept


def _median_line(events_s: np.ndarray, markers_s: np.ndarray) -> tuple[float, float]:
    """Theil and Sen's line, which some wrong pairs do not move."""
    lags_s = markers_s - events_s
    apart_s = events_s[:, None] - events_s
    slopes = (lags_s[:, None] - lags_s)[apart_s > 1] / apart_s[apart_s > 1]
    drift = float(np.clip(np.median(slopes), -_MOST_DRIFT, _MOST_DRIFT)) if len(slopes) else 0.0
    return float(np.median(lags_s - drift * events_s)), drift


def _trimmed_line(events_s: np.ndarray, markers_s: np.ndarray) -> tuple[float, float]:
    """Least squares, without the markers that were held up."""
    lags_s = markers_s - events_s
    kept = np.ones(len(lags_s), bool)
    for _ in range(3):
        centred_s = events_s[kept] - events_s[kept].mean()
        drift = np.clip(centred_s @ lags_s[kept] / (centred_s @ centred_s + 1), -_MOST_DRIFT, _MOST_DRIFT)
        offset_s = np.mean(lags_s[kept] - drift * events_s[kept])
        errors_s = np.abs(lags_s - drift * events_s - offset_s)
        kept = errors_s <= max(4 * np.median(errors_s), 0.001)
    return float(offset_s), float(drift)
