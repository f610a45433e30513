"""A protocol's procedure in the words of a Methods section."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from feargen.protocols.arms import Cue
from feargen.protocols.design import Shock
from feargen.protocols.phases import Block, Phase
from feargen.protocols.protocol import Protocol
from feargen.records import CS_MINUS, CS_PLUS, REACQUISITION, TEST_STIMULUS
from feargen.words import counted, listed


def describe(protocol: Protocol, arms: Mapping[str, int] | None = None) -> str:
    """The procedure as one paragraph in the past tense.

    Parameters
    ----------
    arms
        How many people each arm had. By default every arm is described, without a number.
    """
    people = dict.fromkeys(protocol.arms, 0) if arms is None else arms
    used = [arm for arm in protocol.arms if arm in people]
    sentences = [
        _stimuli(protocol),
        *(_arm(protocol, arm, people[arm]) for arm in used),
        *_sessions(protocol, used[0]),
        *_trial(protocol),
        *_outcome(protocol),
    ]
    return " ".join(sentences)


def stimulus_noun(protocol: Protocol) -> str:
    nouns = {stimulus.noun for stimulus in protocol.stimuli.values()}
    return nouns.pop() if len(nouns) == 1 else "picture"


def pulses_phrase(shock: Shock) -> str:
    pulses = f"{counted(shock.pulses, 'pulse')} of {shock.pulse_width_ms:g} ms"
    return pulses if shock.pulses == 1 else f"{pulses}, one every {shock.pulse_period_ms:g} ms"


def _range(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:g}" for value in (ordered[0], ordered[-1])))


def _values(protocol: Protocol, cues: Iterable[Cue]) -> str:
    values = (protocol.stimuli[name].value for cue in cues for name in cue.members)
    return f"{_range(values)} {protocol.dimension.unit}".strip()


def _stimuli(protocol: Protocol) -> str:
    dimension = protocol.dimension
    circular = (
        f", a circular dimension with a period of {dimension.amount(dimension.period)}"
        if dimension.period
        else ""
    )
    return f"The stimuli were {stimulus_noun(protocol)}s that differed in {dimension.name}{circular}."


def _arm(protocol: Protocol, arm: str, people: int) -> str:
    pairs = []
    for pair, group in groupby(protocol.arm[arm].cues, lambda cue: cue.pair):
        cues = list(group)
        parts = [
            f"the {role.replace('-', '−')} was at {_values(protocol, [cue])}"
            for role in (CS_PLUS, CS_MINUS)
            for cue in cues
            if cue.role == role
        ]
        if tests := [cue for cue in cues if cue.role == TEST_STIMULUS]:
            count = sum(len(cue.members) for cue in tests)
            classes = sum(bool(cue.stimulus_class) for cue in tests)
            pooled = f", pooled in {counted(classes, 'class', 'classes')}" if classes else ""
            stimuli = counted(count, "test stimulus", "test stimuli")
            parts.append(f"{stimuli} lay at {_values(protocol, tests)}{pooled}")
        pairs.append(f"in the pair “{pair}”, {listed(parts)}" if pair else listed(parts))
    return f"In the arm “{arm}”{f' (n = {people})' if people else ''}, {'; '.join(pairs)}."


def _sessions(protocol: Protocol, arm: str) -> Iterator[str]:
    several = len(protocol.session_numbers) > 1
    if several:
        retests = [
            number for number in protocol.session_numbers[1:] if not protocol.learning_continues(number)
        ]
        if len(retests) == len(protocol.session_numbers) - 1:
            learning = "as test and retest"
        else:
            learning = "that built on each other"
            learning += f", apart from a retest in session {listed(retests)}" if retests else ""
        yield f"Each person had {len(protocol.session_numbers)} sessions {learning}, in the same arm."
    for session in protocol.session_numbers:
        by_phase = groupby(protocol.blocks(arm, session), lambda block: block.phase_number)
        phases = [_phase(protocol, protocol.phase(number), list(blocks)) for number, blocks in by_phase]
        yield f"{f'Session {session}' if several else 'The session'} had these phases. {' '.join(phases)}"
    yield (
        f"Trials came in random order, with at most {protocol.order.most_in_a_row} alike in a row in a "
        "mixed block."
    )


def _phase(protocol: Protocol, phase: Phase, blocks: list[Block]) -> str:
    text = _block(protocol, phase, blocks[0])
    if phase.blocks > 1:
        apart = f", {phase.break_s:g} s apart" if phase.break_s else ""
        text = f"{phase.blocks} blocks{apart}, each with {text}"
    if len(blocks) > 1 and blocks[1].phase == REACQUISITION != phase.kind:
        text += (
            f"; every block but the first opened with a reacquisition of {_block(protocol, phase, blocks[1])}"
        )
    if phase.interval_s:
        text += f"; trials were {_range(phase.interval_s)} s apart"
    if phase.rate_after:
        scales = listed(_scale(protocol, name) for name in phase.rate_after)
        text += f"; afterwards each of its stimuli was rated for {scales}"
    return f"{phase.kind.capitalize()}: {text}."


def _block(protocol: Protocol, phase: Phase, block: Block) -> str:
    counts, outcome = block.settings, protocol.outcome
    reinforced = f" ({counts.reinforced} with {outcome})" if counts.reinforced else ""
    pairs = sorted({cue.pair for cue in block.counts} - {""})
    of_stimuli = [
        (counts.cs_plus, f"{counts.cs_plus} CS+{reinforced}"),
        (counts.cs_minus, f"{counts.cs_minus} CS−"),
        (counts.each_test_stimulus, f"{counts.each_test_stimulus} of each test stimulus"),
        (counts.each_class, f"{counts.each_class} of each class"),
    ]
    parts = [words for count, words in of_stimuli if count]
    if pairs:
        parts = [
            f"{listed(parts)} for {'each of ' if len(pairs) > 1 else ''}{listed(f'“{p}”' for p in pairs)}"
        ]
    if counts.blank:
        parts.append(f"{counted(counts.blank, 'trial')} with only the fixation cross")
    if counts.probes_alone:
        parts.append(f"{counted(counts.probes_alone, 'startle probe')} alone")
    steps = [counted(block.unsignalled, f"unsignalled {outcome}")] if block.unsignalled else []
    text = ", then ".join([*steps, listed(parts)] if parts else steps)
    probed = [f"a startle probe on {counted(counts.probes, 'trial')}"] if counts.probes else []
    if details := [*probed, *_rated(protocol, phase, block)]:
        text += f", with {listed(details)}"
    return text


def _rated(protocol: Protocol, phase: Phase, block: Block) -> Iterator[str]:
    """How the block's ratings differ from every scale on every trial."""
    scales, rated = protocol.trial_ratings(phase), block.settings.rated
    if not protocol.rating_windows or not block.open_trials:
        return
    if not scales or rated == 0:
        yield "no ratings"
        return
    which = "ratings" if len(scales) == len(protocol.rating_windows) else f"ratings of only {listed(scales)}"
    if rated == "unprobed" and block.settings.probes:
        yield f"{which} on the others"
    elif isinstance(rated, int):
        yield f"{which} on {counted(rated, 'trial')}"
    elif which != "ratings":
        yield which


def _scale(protocol: Protocol, name: str, when: str = "") -> str:
    scale = protocol.scales[name]
    ends = f"{scale.minimum} to {scale.maximum} {scale.unit}".strip()
    return f"{name.replace('_', ' ')} ({ends}{', by key' if scale.keys else ''}{when})"


def _trial(protocol: Protocol) -> Iterator[str]:
    timing = protocol.timing
    yield (
        f"A stimulus stayed for {timing.stimulus_s:g} s, and a fixation cross followed for "
        f"{_range(timing.interval_s)} s."
    )
    if protocol.rating_windows:
        scales = (
            _scale(protocol, name, f"; {_range(window_s)} s after onset")
            for name, window_s in protocol.rating_windows.items()
        )
        yield f"On trials, participants rated {listed(scales)}."
    if any(
        block.probes
        for number in protocol.session_numbers
        for block in protocol.blocks(protocol.arms[0], number)
    ):
        probe = protocol.probe
        when = f"{_range(probe.in_stimulus_s)} s after a trial's onset"
        if probe.in_interval_s:
            when += f" or, for half of the probed trials, {_range(probe.in_interval_s)} s into the interval"
        yield (
            f"A startle probe was {probe.duration_s * 1000:g} ms of white noise at {probe.level_db:g} dB, "
            f"{when}."
        )


def _outcome(protocol: Protocol) -> Iterator[str]:
    if protocol.outcome == "sound":
        sound = protocol.sound
        yield f"The outcome was a sound ({sound.file}) at {sound.level_db:g} dB, at the stimulus's offset."
    if protocol.outcome == "shock":
        pain = protocol.pain_scale
        yield (
            f"A shock ({pulses_phrase(protocol.shock)}) came at the stimulus's offset, and was calibrated "
            f"toward a pain rating of {protocol.calibration.target_rating} on a scale of {pain.minimum} to "
            f"{pain.maximum}."
        )
        if protocol.sessions and sum(map(protocol.uses_stimulator, protocol.session_numbers)) > 1:
            kept = protocol.sessions.level == "confirm"
            yield "Later sessions kept that level." if kept else "It was calibrated anew in each session."
