"""From a protocol, a seed and an arm to the trials of one session."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, groupby
from math import nan
from random import Random

from feargen.errors import FeargenError, name_some
from feargen.protocols.arms import Cue
from feargen.protocols.design import PROBE_CLEARANCE_S
from feargen.protocols.ordering import order_stimuli, sample_evenly, shuffled, spread
from feargen.protocols.phases import PROBE_ALONE, UNSIGNALLED, Block
from feargen.protocols.protocol import Protocol
from feargen.records import CS_PLUS, PERCEIVED, PlannedRating, PlannedTrial, rating_column


@dataclass(frozen=True)
class Schedule:
    """The trials of one session, practice included, and the ratings after its phases."""

    seed: int
    arm: str
    trials: tuple[PlannedTrial, ...]
    session: int = 1
    ratings: tuple[PlannedRating, ...] = ()


def make_schedule(protocol: Protocol, seed: int, arm: str, session: int = 1) -> Schedule:
    """Draw the order, shocks, probes and intervals of one session.

    The same arguments give the same schedule on every computer. Counts are exact whatever the seed.

    Parameters
    ----------
    protocol
        From `load_protocol`.
    seed
        Any whole number.
    arm
        One of ``protocol.arms``.
    session
        One of ``protocol.session_numbers``.
    """
    if arm not in protocol.arms:
        raise FeargenError(
            f"Protocol {protocol.name} has no arm {arm!r}. Choose from {name_some(protocol.arms)}."
        )
    check_session_number(protocol, session)
    rng = Random(f"{int(seed)} {arm}" if session == 1 else f"{int(seed)} {arm} session {session}")
    draw = _Draw(protocol, rng)
    for number, block in enumerate(protocol.blocks(arm, session), start=1):
        draw.add_block(number, block)
    ratings = tuple(_ratings_after_phases(protocol, draw.trials, rng))
    return Schedule(int(seed), arm, tuple(draw.trials), session, ratings)


def check_session_number(protocol: Protocol, session: int) -> None:
    if session not in (numbers := protocol.session_numbers):
        remedy = f"Choose from {name_some(numbers)}" if len(numbers) > 1 else "It has only one"
        raise FeargenError(f"Protocol {protocol.name} has no session {session}. {remedy}.")


class _Draw:
    """Builds the trials block by block. A feature that a protocol does not use draws no random number."""

    def __init__(self, protocol: Protocol, rng: Random) -> None:
        self.trials: list[PlannedTrial] = []
        self._protocol, self._rng = protocol, rng
        # Taking turns across blocks keeps the halves equal even when a block has an odd number of probes.
        self._in_stimulus = cycle(shuffled([True, False], rng))
        self._waiting: dict[Cue, list[str]] = {}

    def add_block(self, number: int, block: Block) -> None:
        protocol, rng, settings = self._protocol, self._rng, block.settings
        phase, cues = protocol.phase(block.phase_number), [*block.counts, UNSIGNALLED]
        # `order` holds places in `cues`.
        order = [len(cues) - 1] * block.unsignalled
        order += order_stimuli(dict(enumerate(block.counts.values())), protocol.order.most_in_a_row, rng)
        outcomes = [
            iter(spread(settings.reinforced, block.counts[cue], rng))
            if cue.role == CS_PLUS
            else cycle([cue is UNSIGNALLED])
            for cue in cues
        ]
        shocks = [next(outcomes[cue]) for cue in order]
        places = [
            place for place in range(block.unsignalled, len(order)) if cues[order[place]] is not PROBE_ALONE
        ]
        probed = self._share(settings.probes, places, order, shocks)
        in_stimulus = {place: next(self._in_stimulus) for place in probed}
        rated = set(places).difference(probed if settings.rated == "unprobed" else ())
        if isinstance(settings.rated, int):
            rated = set(self._share(settings.rated, places, order, shocks))
        scales, intervals_s = protocol.trial_ratings(phase), protocol.interval_s(phase)
        without_stimulus = tuple(scale for scale in scales if rating_column(scale) != PERCEIVED)
        for place, cue in enumerate(cues[index] for index in order):
            name = self._next_member(cue)
            stimulus = protocol.stimuli.get(name)
            interval_s, probe_s = _draw_time_s(*intervals_s, rng), None
            if place in in_stimulus or cue is PROBE_ALONE:
                probe_s = self._probe_time_s(in_stimulus.get(place, True), interval_s)
            self.trials.append(
                PlannedTrial(
                    number=len(self.trials) + 1,
                    phase=block.phase,
                    block=number,
                    role=cue.role,
                    stimulus=name,
                    diameter_mm=stimulus.diameter_mm if stimulus else nan,
                    shock=shocks[place],
                    probe_s=probe_s,
                    interval_s=interval_s,
                    break_before_s=0.0 if place else block.break_before_s,
                    value=stimulus.value if stimulus else nan,
                    pair=cue.pair,
                    stimulus_class=cue.stimulus_class if stimulus else "",
                    phase_number=block.phase_number,
                    ratings=(scales if stimulus else without_stimulus) if place in rated else (),
                )
            )

    def _share(self, count: int, places: list[int], order: list[int], shocks: list[bool]) -> list[int]:
        """Choose places evenly among stimuli, and shocked and unshocked trials, so none foretells a shock."""
        rank = {cue: self._rng.random() for cue in dict.fromkeys(order)}
        mixed = shuffled(places, self._rng)
        mixed.sort(key=lambda place: (rank[order[place]], shocks[place]))
        return sample_evenly(mixed, count, self._rng)

    def _next_member(self, cue: Cue) -> str:
        """Each member of a class is shown once before any is shown again."""
        if len(cue.members) == 1:
            return cue.members[0]
        if not self._waiting.get(cue):
            self._waiting[cue] = shuffled(cue.members, self._rng)
        return self._waiting[cue].pop()

    def _probe_time_s(self, in_stimulus: bool, interval_s: float) -> float:
        probe = self._protocol.probe
        if in_stimulus or probe.in_interval_s is None:
            return _draw_time_s(*probe.in_stimulus_s, self._rng)
        earliest_s, latest_s = probe.in_interval_s
        latest_s = min(latest_s, interval_s - probe.duration_s - PROBE_CLEARANCE_S)
        return round(self._protocol.timing.stimulus_s + _draw_time_s(earliest_s, latest_s, self._rng), 9)


def _ratings_after_phases(
    protocol: Protocol, trials: list[PlannedTrial], rng: Random
) -> Iterator[PlannedRating]:
    """Scale by scale, each stimulus that the phase showed, in a new order for each scale."""
    for number, group in groupby(trials, lambda trial: trial.phase_number):
        phase, in_phase = protocol.phase(number), list(group)
        last_trial_of = {trial.stimulus: trial for trial in in_phase if trial.stimulus}
        for scale in phase.rate_after:
            for trial in shuffled(last_trial_of.values(), rng):
                yield PlannedRating(in_phase[-1].number, phase.kind, trial.stimulus, trial.number, scale)


def _draw_time_s(earliest_s: float, latest_s: float, rng: Random) -> float:
    """A uniform time, in whole milliseconds from the earliest."""
    return round(earliest_s + int(rng.random() * (latest_s - earliest_s) * 1000) / 1000, 9)
