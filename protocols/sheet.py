"""The exposure sheet, for an ethics application."""

from pathlib import Path

from feargen.protocols.description import pulses_phrase, stimulus_noun
from feargen.protocols.doubts import doubts
from feargen.protocols.protocol import Protocol
from feargen.protocols.reading import load_protocol
from feargen.protocols.totals import Exposure, exposure
from feargen.records import TEST_STIMULUS


def exposure_sheet(protocol: Protocol | str | Path) -> str:
    """The figures of `exposure` as a page of plain text, with the protocol's blocks."""
    protocol = load_protocol(protocol)
    totals = exposure(protocol)
    sections = {
        "Duration": _duration(protocol, totals),
        "Sessions": _sessions(protocol),
        "Electric shocks": _shocks(protocol, totals),
        "Aversive sounds": _sounds(protocol, totals),
        "Startle probes": _probes(protocol, totals),
        "Arms": {name: _arm(protocol, name) for name in protocol.arms},
        "Files (SHA-256)": {name: digest[:16] for name, digest in protocol.file_hashes.items()},
    }
    lines = [f"Exposure of one participant: protocol {protocol.name} (fingerprint {protocol.fingerprint})"]
    for title, rows in sections.items():
        if rows:
            lines += ["", title, *(f"  {label:<18} {value}" for label, value in rows.items())]
    for session in protocol.session_numbers:
        lines += ["", *_block_table(protocol, session)]
    if checks := [f"Check: {doubt}" for doubt in doubts(protocol)]:
        lines += ["", *checks]
    return "\n".join(lines)


def _duration(protocol: Protocol, totals: Exposure) -> dict[str, str]:
    noun = stimulus_noun(protocol)
    intervals_s = [end_s for phase in protocol.phases for end_s in protocol.interval_s(phase)]
    shown = f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
    if any(phase.blank or phase.probes_alone or phase.unsignalled for phase in protocol.phases):
        shown += " or only the cross"
    self_paced = ["consent", "electrodes", "calibration"] if protocol.outcome == "shock" else ["consent"]
    self_paced += ["ratings after phases"] if any(phase.rate_after for phase in protocol.phases) else []
    breaks_s = {phase.break_s for phase in protocol.phases} | {p.break_before_s for p in protocol.phases}
    if len(breaks_s - {0}) > 1:
        breaks = f"{totals.breaks}, of {_time(totals.breaks_s)} in all"
    else:
        breaks = f"{totals.breaks} of {_time(max(breaks_s))}"
    return {
        "Trials and breaks": f"about {_time(totals.mean_s)}, at most {_time(totals.longest_s)}",
        "Trials": f"{totals.trials}, each {shown} for {protocol.timing.stimulus_s:g} s and an interval of "
        f"{min(intervals_s):g} to {max(intervals_s):g} s",
        "Breaks": breaks if totals.breaks else "none",
        "Not counted": f"{', '.join(self_paced)} and instructions",
    }


def _sessions(protocol: Protocol) -> dict[str, str]:
    rows = {}
    for session in protocol.session_numbers:
        totals = exposure(protocol, session)
        parts = [f"about {_time(totals.mean_s)}", f"{totals.trials} trials", f"{totals.probes} probes"]
        if totals.sounds:
            parts.append(f"{totals.sounds} sounds")
        if protocol.calibrates(session):
            parts.append(f"at most {totals.most_shocks} shocks with calibration")
        elif totals.shocks:
            parts.append(f"{totals.shocks} shocks at the earlier level or lower")
        rows[f"Session {session}"] = ", ".join(parts)
    return rows if len(rows) > 1 else {}


def _when(count: int, totals: Exposure) -> str:
    if not totals.unsignalled:
        return f"{count}, only after the CS+"
    return f"{count}: {count - totals.unsignalled} after the CS+ and {totals.unsignalled} without warning"


def _shocks(protocol: Protocol, totals: Exposure) -> dict[str, str]:
    if protocol.outcome != "shock":
        return {"In all": "none"}
    calibration, pain = protocol.calibration, protocol.pain_scale
    return {
        "In all": f"at most {totals.most_shocks}",
        "In trials": f"{_when(totals.shocks, totals)}, {totals.least_shock_gap_s:g} s or more apart",
        "In calibration": f"at most {totals.most_calibration_shocks}, each agreed to by the participant",
        "One shock": pulses_phrase(protocol.shock),
        "Level": f"from {calibration.start_ma:g} mA in steps of {calibration.step_ma:g} mA, until rated "
        f"{calibration.target_rating} on a pain scale of {pain.minimum} to {pain.maximum}",
        "Ceiling": "the lab's own, set in its rig file",
    }


def _sounds(protocol: Protocol, totals: Exposure) -> dict[str, str]:
    if protocol.outcome != "sound":
        return {}
    sound = protocol.sound
    return {
        "In all": _when(totals.sounds, totals),
        "One sound": f"{sound.file}, {protocol.outcome_s:.3g} s at {sound.level_db:g} dB",
    }


def _probes(protocol: Protocol, totals: Exposure) -> dict[str, str]:
    if not totals.probes:
        return {"In all": "0"}
    noise = f"{protocol.probe_s * 1000:g} ms of white noise at {protocol.probe.level_db:g} dB"
    return {"In all": f"{totals.probes}", "One probe": noise}


def _arm(protocol: Protocol, name: str) -> str:
    cues = protocol.arm[name].cues
    parts = []
    for cue in cues:
        if cue.role != TEST_STIMULUS:
            value = protocol.dimension.amount(protocol.stimuli[cue.name].value)
            parts.append(f"{cue.pair} {cue.role} {cue.name} ({value})".strip())
    parts.append(f"test stimuli: {sum(len(cue.members) for cue in cues if cue.role == TEST_STIMULUS)}")
    if classes := sum(bool(cue.stimulus_class) for cue in cues):
        parts.append(f"classes: {classes}")
    return ", ".join(parts)


def _block_table(protocol: Protocol, session: int) -> list[str]:
    """The blocks of the longest arm."""
    by_arm = (protocol.blocks(arm, session) for arm in protocol.arms)
    blocks = max(by_arm, key=lambda blocks: sum(block.length for block in blocks))
    row = "  {:>5}  {:<15} {:>6} {:>6} {:>6}".format
    lines = [
        "Blocks" if len(protocol.session_numbers) == 1 else f"Blocks of session {session}",
        row("Block", "Phase", "Trials", "Sounds" if protocol.outcome == "sound" else "Shocks", "Probes"),
    ]
    for number, block in enumerate(blocks, start=1):
        if block.break_before_s:
            lines.append(f"{'':9}break")
        lines.append(row(number, block.phase, block.length, block.outcomes, block.probes))
    return lines


def _time(duration_s: float) -> str:
    minutes, seconds = divmod(round(duration_s), 60)
    if not minutes:
        return f"{seconds} s"
    return f"{minutes} min {seconds} s" if seconds else f"{minutes} min"
