"""Checks before a session. None of them opens the port, which needs the stimulator's output off."""

import importlib.metadata
import importlib.util
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from feargen.errors import FeargenError, log, name_some
from feargen.experiment.text.checking import text_faults
from feargen.experiment.windows_os import has_com_port
from feargen.hardware import INSTALL_LAB
from feargen.hardware.lines import LOW_S, OVERDUE_S
from feargen.hardware.lsl import load_pylsl
from feargen.hardware.port_sharing import other_holder
from feargen.hardware.rig import own_port
from feargen.hardware.rig_file import Loudness, RigSettings, ScreenSettings
from feargen.hardware.sound import find_speaker
from feargen.protocols import Protocol, exposure

_FREE_BYTES = 20_000_000
_LEVEL_TOLERANCE_DB = 3
_STALE_DAYS = 365
_MEASURE = "Measure it with: feargen rig noise FILE"
_SHORTEST_MARKER_S = 0.004


@dataclass(frozen=True)
class Problem:
    """Something wrong, and what to do about it. Unless it is `blocking`, a session may still start."""

    fault: str
    remedy: str
    blocking: bool = True

    def __str__(self) -> str:
        return f"{self.fault}. {self.remedy}"


def require_lab_extra() -> None:
    """Refuse an installation that cannot open the window. This imports nothing, which would take seconds."""
    absent = [name for name in ("psychopy", "pyglet") if importlib.util.find_spec(name) is None]
    if absent and sys.version_info >= (3, 13):
        fault = f"it has Python {sys.version_info[0]}.{sys.version_info[1]}, and PsychoPy needs 3.12"
    elif absent:
        fault = f"{absent[0]} is missing"
    elif not (version := importlib.metadata.version("pyglet")).startswith("1."):
        fault = f"it has pyglet {version}, and PsychoPy needs pyglet 1"
    else:
        return
    raise FeargenError(f"This installation cannot run a session: {fault}. {INSTALL_LAB}")


def find_absent_parts(rig: RigSettings) -> list[Problem]:
    """Look ahead for the libraries and the speaker, which a session otherwise misses only as it opens."""
    looks: list[Callable[[], object]] = [require_lab_extra]
    if rig.lsl:
        looks.append(load_pylsl)
    if rig.sound or rig.startle.source == "sound":
        looks.append(lambda: find_speaker(rig.speaker))
    problems = []
    for look in looks:
        try:
            look()
        except FeargenError as error:
            fault, _, remedy = str(error).partition(". ")
            problems.append(Problem(fault, remedy))
    return problems


def find_problems(rig: RigSettings, protocol: Protocol, out: Path | None = None) -> list[Problem]:
    """Everything that stands between this rig and a session of this protocol saved in `out`."""
    problems = [*_port(rig), *_limits(rig, protocol), *_startle(rig, protocol), *_sound(rig, protocol)]
    problems += [*_screen(rig), *_markers(rig, protocol)]
    problems += [Problem(*fault) for fault in text_faults(rig, protocol)]
    return problems if out is None else [*problems, *_disk(out)]


def enforce(problems: list[Problem], source: Path | str) -> None:
    """Raise one message with every blocking problem, or else tell the user of the others."""
    if blocking := [problem for problem in problems if problem.blocking]:
        raise FeargenError(
            f"The rig {source} is not ready:" + "".join(f"\n- {problem}" for problem in blocking)
        )
    for problem in problems:
        log.warning(str(problem))


def check_window(size_px: tuple[int, int], monitor_px: tuple[int, int], calibrated: ScreenSettings) -> None:
    """A window that does not fill its monitor keeps its pixels when their size changes."""
    pairs = [
        (size_px, (calibrated.width_px, calibrated.height_px)),
        (monitor_px, (calibrated.monitor_width_px, calibrated.monitor_height_px)),
    ]
    for now, then in pairs:
        if None not in then and now != then:
            raise FeargenError(
                f"The screen changed: it has {now[0]} × {now[1]} pixels, and was calibrated with "
                f"{then[0]} × {then[1]}, so stimuli would have the wrong size. "
                "Restore its resolution and scaling, or measure again with: feargen rig screen FILE"
            )


def _port(rig: RigSettings) -> Iterator[Problem]:
    address = rig.port.address
    if rig.port.box.mock:
        fault = "The port's driver is mock, so no shock, probe trigger or marker leaves this computer"
        yield Problem(fault, "For a real session, set port.driver.", blocking=False)
    if not rig.port.reaches_a_box:
        return
    if re.fullmatch(r"COM\d+", address, re.IGNORECASE):
        absent = not has_com_port(address)
    else:
        absent = address.startswith("/") and not Path(address).exists()
    if absent:
        yield Problem(f"There is no port {address}", "Plug the box in, or find it with: feargen rig list")
    try:
        with own_port(rig.port):
            holder = other_holder(address) if rig.port.box.serial else None
    except FeargenError:
        holder = "another feargen"
    if holder:
        yield Problem(f"The port {address} is in use by {holder}", "End that one first.")


def _limits(rig: RigSettings, protocol: Protocol) -> Iterator[Problem]:
    if protocol.outcome != "shock":
        return
    if not rig.has_stimulator:
        fault = f"Protocol {protocol.name} gives shocks, and the rig file has no [stimulator]"
        yield Problem(fault, "Add that section, as in the template from: feargen rig new FILE")
        return
    sessions = [exposure(protocol, session) for session in protocol.session_numbers]
    limits, shock, calibration = rig.stimulator, protocol.shock, protocol.calibration
    remedy = "Change the protocol, or the rig's limit if your ethics approval allows it."
    if limits.range_switch is None and rig.port.reaches_a_box:
        fault = "The rig file does not say how the current is set, so the operator is asked in each session"
        yield Problem(fault, 'Set stimulator.range_switch to "x1", "x10" or "none".', blocking=False)
    if calibration.start_ma > limits.ceiling_ma:
        fault = f"Calibration starts at {calibration.start_ma:g} mA, above stimulator.ceiling_ma"
        yield Problem(f"{fault} = {limits.ceiling_ma:g}", remedy)
    if shock.pulses > limits.max_pulses:
        yield Problem(
            f"A shock has {shock.pulses} pulses, over stimulator.max_pulses = {limits.max_pulses}", remedy
        )
    shocks = max(totals.most_shocks for totals in sessions)
    if shocks > limits.max_shocks:
        fault = f"With calibration a session may have {shocks} shocks"
        yield Problem(f"{fault}, over stimulator.max_shocks = {limits.max_shocks}", remedy)
    # One shock may be as late as is allowed, and the next on time.
    gap_s = min(totals.least_shock_gap_s for totals in sessions) - shock.duration_s - 2 * OVERDUE_S
    if max(gap_s, 0) < limits.min_gap_s:
        fault = (
            f"Shocks may come {max(gap_s, 0):.2f} s apart, under stimulator.min_gap_s = {limits.min_gap_s:g}"
        )
        yield Problem(fault, remedy)
    least_ms = round((rig.port.high_s + LOW_S) * 1000, 6)
    if shock.pulses > 1 and shock.pulse_period_ms < least_ms and not rig.port.box.mock:
        fault = (
            f"Pulses come every {shock.pulse_period_ms:g} ms, and this port needs {least_ms:g} ms for each"
        )
        yield Problem(
            fault, "Raise shock.pulse_period_ms or, on a box that holds its lines, lower port.pulse_ms."
        )


def _startle(rig: RigSettings, protocol: Protocol) -> Iterator[Problem]:
    source = rig.startle.source
    if not exposure(protocol).probes or (source == "line" and rig.port.box.mock):
        return
    if source == "none":
        fault = 'The protocol has startle probes, and startle.source is "none"'
        yield Problem(fault, "They will be recorded as not sent.", blocking=False)
    else:
        yield from _loudness("probe", "startle", rig.startle, protocol.probe.level_db, _MEASURE)


def _sound(rig: RigSettings, protocol: Protocol) -> Iterator[Problem]:
    if protocol.sound_file is None or (rig.sound is None and rig.port.box.mock):
        return
    measure = f"{_MEASURE} --protocol PROTOCOL"
    if rig.sound is None:
        fault = f"The protocol plays {protocol.sound.file}, and the rig file has no [sound]"
        yield Problem(fault, f"Add that section, with a speaker from `feargen rig list`. {measure}")
    elif rig.sound.measured_sha256 not in (None, protocol.sound_file.sha256):
        yield Problem(f"The loudness was measured with another file than this {protocol.sound.file}", measure)
    else:
        yield from _loudness("sound", "sound", rig.sound, protocol.sound.level_db, measure)


def _loudness(what: str, section: str, rig: Loudness, wanted_db: float, measure: str) -> Iterator[Problem]:
    loudness = f"The {what}'s loudness"
    if rig.level_db is None or rig.measured_on is None:
        yield Problem(f"{loudness} ({section}.level_db and measured_on) is not recorded", measure)
    elif rig.measured_device not in (None, rig.device):
        yield Problem(f"{loudness} was measured on another device, {rig.measured_device}", measure)
    elif rig.device == rig.speaker and rig.measured_volume not in (None, rig.volume):
        yield Problem(f"{section}.volume changed since the {what}'s loudness was measured", measure)
    elif abs(rig.level_db - wanted_db) > _LEVEL_TOLERANCE_DB:
        fault = f"The {what} measured {rig.level_db:g} dB, and the protocol asks for {wanted_db:g}"
        yield Problem(fault, f"Adjust it. {measure}", blocking=rig.level_db > wanted_db)
    elif (date.today() - rig.measured_on).days > _STALE_DAYS:
        yield Problem(f"{loudness} was measured over a year ago", measure, blocking=False)


def _markers(rig: RigSettings, protocol: Protocol) -> Iterator[Problem]:
    """None of these blocks a session, since a lab that collects only ratings has no recorder."""
    markers = rig.markers
    if unknown := [name for name in markers.stimuli if name not in protocol.stimuli]:
        fault = f"markers.stimuli names {name_some(unknown)}, which protocol {protocol.name} does not have"
        yield Problem(fault, "Check the spelling.", blocking=False)
    if rig.lsl or not rig.port.reaches_a_box:
        return
    onsets = {markers.cs_plus, markers.cs_minus, markers.test_stimulus, *markers.stimuli.values()} - {0}
    risk = "so `feargen score` may not be able to align a physiology recording with the session"
    remedy = "If you record physiology, give cs_plus, cs_minus and test_stimulus a code each under [markers]."
    if not onsets:
        yield Problem(f"No marker is sent when a stimulus appears, {risk}", remedy, blocking=False)
    elif len(onsets) == 1 and not markers.probe:
        yield Problem(f"Stimuli have only one marker code, and probes none, {risk}", remedy, blocking=False)
    elif rig.port.high_s < _SHORTEST_MARKER_S:
        fault = f"A recorder at 500 Hz can miss markers of {rig.port.pulse_ms:g} ms, {risk}"
        yield Problem(fault, f"Set port.pulse_ms to {_SHORTEST_MARKER_S * 1000:g} or more.", blocking=False)


def _screen(rig: RigSettings) -> Iterator[Problem]:
    if rig.screen is None:
        yield Problem("The screen is not calibrated", "Measure it with: feargen rig screen FILE")
    elif not rig.screen.fullscreen and rig.screen.monitor_width_px is None and not rig.port.box.mock:
        fault = "The monitor's resolution is not recorded, so a change of it would go unnoticed"
        yield Problem(fault, "Measure again with: feargen rig screen FILE", blocking=False)


def _disk(out: Path) -> Iterator[Problem]:
    folder = next(place for place in (out, *out.resolve().parents) if place.exists())
    try:
        # On Windows, tempfile would try for hours in a folder whose permissions forbid writing.
        trial = folder / f".feargen-{secrets.token_hex(8)}.partial"
        trial.touch()
        trial.unlink()
    except OSError as error:
        yield Problem(
            f"Nothing can be saved in {folder} ({error.strerror})", "Choose another folder with --out."
        )
        return
    if (free := shutil.disk_usage(folder).free) < _FREE_BYTES:
        fault = f"The disk of {folder} is full: {free / 1e6:.0f} MB are free"
        yield Problem(fault, f"Free at least {_FREE_BYTES / 1e6:.0f} MB, or choose another disk with --out.")
