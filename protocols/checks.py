"""The checks that span a protocol's sections. Each raises ValueError with the key to change."""

import re
from collections import Counter
from itertools import pairwise

from feargen.errors import name_some
from feargen.protocols.design import MOST_TRIALS, PROBE_CLEARANCE_S, Texts
from feargen.protocols.phases import Block, Counts, Phase
from feargen.protocols.protocol import PAIN, Protocol
from feargen.records import rating_column

# A scale's name becomes that of a column, beside those that tables have anyway.
_SCALE_NAME = re.compile(r"(?!true_|planned_)[a-z][a-z0-9_]{0,23}(?<!_s)")
_TAKEN_NAME = re.compile(
    r".*_(after|unit|min|max|mm|ma|outcome|planned|sent|frames|clicks|number|class|hardware|continues)"
    r"|participant|session|trial|number|phase|block|role|stimulus|pair|physical|value|period|dimension|span"
    r"|shock|probe|status|run|rated|ratings|rating|scale|onset|duration|trial_type|protocol|simulated|arm|stratum|fingerprint|startle|scr|offset"
    r"|d|u|y|group"
)
_MOST_SCALES_ON_TRIALS = 6
_WHAT_IS_COUNTED = {
    "cs_minus": ("CS- trials", "give arm.{} a cs_minus"),
    "each_test_stimulus": ("test trials", "list arm.{}.test"),
    "each_class": ("trials of classes", "give arm.{} classes"),
}


def check_protocol(protocol: Protocol) -> None:
    _check_stimuli(protocol)
    _check_outcome(protocol)
    _check_sessions(protocol)
    _check_scales(protocol)
    for arm in protocol.arms:
        _check_arm(protocol, arm)
    for number, phase in enumerate(protocol.phases, start=1):
        _check_ratings(protocol, phase, _label(protocol, number, phase.kind))
        _check_timing(protocol, phase)
    for arm in protocol.arms:
        for session in protocol.session_numbers:
            blocks = protocol.blocks(arm, session)
            if (trials := sum(block.length for block in blocks)) > MOST_TRIALS:
                raise ValueError(f"a session has {trials} trials; lower the counts to {MOST_TRIALS} in all")
            for block in blocks:
                _check_block(protocol, arm, block)


def _label(protocol: Protocol, number: int, kind: str) -> str:
    """A phase by its kind, and by its place too if another has that kind."""
    alike = sum(phase.kind == protocol.phase(number).kind for phase in protocol.phases)
    return kind if alike == 1 else f"{kind} (phase {number})"


def _check_stimuli(protocol: Protocol) -> None:
    if protocol.given_dimension is None and any(s.value != s.diameter_mm for s in protocol.stimuli.values()):
        raise ValueError('say what the stimuli\'s values are: add [dimension] with a name, such as "morph"')


def _check_outcome(protocol: Protocol) -> None:
    if protocol.given_shock and protocol.given_sound:
        raise ValueError("the outcome is a shock or a sound; delete [shock] or [sound]")
    if protocol.outcome != "shock":
        if protocol.given_calibration:
            raise ValueError("[calibration] is for shocks; add [shock], or delete [calibration]")
        return
    missing = [f"texts.{key}" for key in Texts.model_fields if key not in protocol.texts.model_fields_set]
    missing += ["[calibration]"] if protocol.given_calibration is None else []
    missing += [f"[scales.{PAIN}]"] if PAIN not in protocol.scales else []
    if missing:
        raise ValueError(f"{missing[0]} is missing, and a protocol with [shock] needs it; add it")
    pain = protocol.pain_scale
    if not pain.minimum < protocol.calibration.target_rating <= pain.maximum:
        raise ValueError(
            f"calibration.target_rating must be above {pain.minimum} and at most {pain.maximum}, "
            "the ends of scales.pain"
        )


def _check_sessions(protocol: Protocol) -> None:
    for session in protocol.session_numbers:
        if not any(session in phase.session for phase in protocol.phases):
            raise ValueError(f"no phase has session = {session}; number the sessions from 1, without a gap")
    if len(protocol.session_numbers) == 1:
        return
    if protocol.sessions is None:
        raise ValueError(
            'there are several sessions; add [sessions] with learning = "continues" (another day of one '
            'experiment) or "afresh" (a retest)'
        )
    later = len(protocol.session_numbers) - 1
    if not isinstance(protocol.sessions.learning, str) and len(protocol.sessions.learning) != later:
        raise ValueError(f"sessions.learning must list {later}, one for each session after the first")
    if protocol.outcome == "shock" and protocol.sessions.level is None:
        raise ValueError(
            'sessions.level is missing; add "confirm" to keep the earlier level, or "calibrate" for a new one'
        )


def _check_scales(protocol: Protocol) -> None:
    for name in protocol.scales:
        if not _SCALE_NAME.fullmatch(name) or _TAKEN_NAME.fullmatch(name):
            raise ValueError(
                f"scales.{name[:40]} cannot name a column of its own; use up to 24 of a-z, 0-9 and _, "
                "and no name that the trial table has for something else"
            )
    if len(set(map(rating_column, protocol.scales))) < len(protocol.scales):
        raise ValueError("scales.size and scales.perceived would share the column perceived; rename one")
    if PAIN in protocol.rating_windows:
        raise ValueError(
            "scales.pain is for calibration; remove its during_s, or use another scale on trials"
        )
    if len(protocol.rating_windows) > _MOST_SCALES_ON_TRIALS:
        raise ValueError(f"over {_MOST_SCALES_ON_TRIALS} scales have during_s; rate some after a phase")
    for name, (_, end_s) in protocol.rating_windows.items():
        if end_s > protocol.timing.stimulus_s:
            raise ValueError(
                f"scales.{name}.during_s ends after the stimulus's {protocol.timing.stimulus_s:g} s; "
                "end it earlier"
            )


def _check_arm(protocol: Protocol, name: str) -> None:
    arm, period = protocol.arm[name], protocol.dimension.period
    if unknown := [stimulus for stimulus in arm.stimuli if stimulus not in protocol.stimuli]:
        raise ValueError(
            f"arm.{name} names {name_some(unknown)}, but [stimuli] has {name_some(protocol.stimuli)}"
        )
    if clash := [cue.name for cue in arm.cues if cue.stimulus_class in protocol.stimuli]:
        raise ValueError(f"arm.{name} has a class with the name of the stimulus {clash[0]}; rename the class")
    looks, places = [], []
    for cue in arm.cues:
        for member in cue.members:
            stimulus = protocol.stimuli[member]
            looks.append(stimulus.appearance(protocol.files))
            places.append((cue.pair, round(stimulus.value % period, 9) if period else stimulus.value))
    # A copy of the CS+ in another role would be shocked, for all that the participant can tell.
    if alike := [s for s, look in zip(arm.stimuli, looks, strict=True) if looks.count(look) > 1]:
        noun = protocol.stimuli[alike[0]].noun
        raise ValueError(f"arm.{name} uses one {noun} twice ({name_some(alike)}); give each role its own")
    if alike := [s for s, place in zip(arm.stimuli, places, strict=True) if places.count(place) > 1]:
        raise ValueError(f"in arm.{name}, {name_some(alike)} share a value; give each stimulus its own")


def _check_ratings(protocol: Protocol, phase: Phase, label: str) -> None:
    for key, names in (("ratings", phase.ratings or ()), ("rate_after", phase.rate_after)):
        if unknown := [name for name in names if name not in protocol.scales]:
            raise ValueError(f"{label}.{key} names {name_some(unknown)}; add [scales.{unknown[0]}]")
    if untimed := [name for name in phase.ratings or () if name not in protocol.rating_windows]:
        raise ValueError(f"{label}.ratings names {untimed[0]}; give scales.{untimed[0]} a during_s")
    for first, second in pairwise(protocol.trial_ratings(phase)):
        if protocol.rating_windows[first][1] > protocol.rating_windows[second][0]:
            raise ValueError(
                f"in {label}, the scales {first} and {second} would be shown at once; change a during_s, "
                "or list the phase's ratings"
            )
    if phase.rate_after and not (
        phase.cs_plus or phase.cs_minus or phase.each_test_stimulus or phase.each_class
    ):
        raise ValueError(f"{label}.rate_after rates the stimuli of its phase, and that has none; add trials")


def _check_timing(protocol: Protocol, phase: Phase) -> None:
    shortest_s, outcome = protocol.interval_s(phase)[0], protocol.outcome
    key = f"{phase.kind}.interval_s" if phase.interval_s else "timing.interval_s"
    if shortest_s < protocol.outcome_s + 0.05:
        over = (
            "that trials stay apart"
            if outcome == "none"
            else f"that a {outcome} is over before the next trial"
        )
        raise ValueError(f"{key} must start at {protocol.outcome_s + 0.05:g} s or more, so {over}")
    parts = [phase, phase.reacquisition] if phase.reacquisition and phase.blocks > 1 else [phase]
    if not any(part.probes or part.probes_alone for part in parts):
        return
    if protocol.given_probe is None:
        raise ValueError(f"{phase.kind} has probes; add [probe]")
    probe, stimulus_s = protocol.probe, protocol.timing.stimulus_s
    if probe.in_stimulus_s[1] + probe.duration_s > stimulus_s + 1e-9:
        raise ValueError(
            f"probe.in_stimulus_s lets a probe outlast the stimulus's {stimulus_s:g} s; end it earlier"
        )
    if probe.in_interval_s is None or not any(part.probes for part in parts):
        return
    if probe.in_interval_s[0] + probe.duration_s + PROBE_CLEARANCE_S > shortest_s + 1e-9:
        raise ValueError(
            f"probe.in_interval_s starts too late for a probe to end {PROBE_CLEARANCE_S} s before "
            f"the shortest interval ({shortest_s:g} s) does; start it earlier"
        )
    if probe.in_interval_s[0] < protocol.outcome_s:
        raise ValueError(
            f"probe.in_interval_s must start at {protocol.outcome_s:g} s or more, after the {outcome}"
        )


def _check_block(protocol: Protocol, arm: str, block: Block) -> None:
    settings, label = block.settings, _label(protocol, block.phase_number, block.phase)
    phase = protocol.phase(block.phase_number)
    if unknown := [pair for pair in phase.pairs if pair not in protocol.arm[arm].pair]:
        raise ValueError(f"{label}.pairs names {name_some(unknown)}; add [arm.{arm}.pair.{unknown[0]}]")
    counted = set(map(Counts.key_of, block.counts))
    for key, (what, remedy) in _WHAT_IS_COUNTED.items():
        if getattr(settings, key) and key not in counted:
            raise ValueError(f"{label}.{key} asks for {what}; {remedy.format(arm)}")
    if not block.length:
        raise ValueError(f"{label} has no trials; add some, or delete the phase")
    if block.outcomes and protocol.outcome == "none":
        raise ValueError(f"{label} has reinforced or unsignalled trials; add [shock] or [sound]")
    for key, count in (("probes", settings.probes), ("rated", settings.rated)):
        if isinstance(count, int) and count > block.open_trials:
            raise ValueError(
                f"{label}.{key} = {count} is more than the block's {block.open_trials} trials; lower it"
            )
    for commonest, count in Counter(block.counts).most_common(1):
        others = sum(block.counts.values()) - count
        if others and count > protocol.order.most_in_a_row * (others + 1):
            raise ValueError(
                f"{label} cannot be ordered: {others} other trials cannot split {count} of "
                f"{commonest.name} into runs of order.most_in_a_row = {protocol.order.most_in_a_row}; "
                f"raise that to {-(-count // (others + 1))}, or change the counts"
            )
