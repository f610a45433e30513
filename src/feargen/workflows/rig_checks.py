"""Setting up and testing a rig, with nobody connected."""

from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path

from serial.tools.list_ports import comports

from feargen.errors import FeargenError
from feargen.experiment import window
from feargen.experiment.preflight import enforce, find_absent_parts, find_problems, require_lab_extra
from feargen.experiment.signals import deferred_signals
from feargen.hardware.clock import RealClock
from feargen.hardware.lines import Delivery
from feargen.hardware.ports import driver_names, find_driver
from feargen.hardware.rig import OUTCOME, PROBE, card_sounds, open_card, open_lines
from feargen.hardware.rig_editing import update_rig
from feargen.hardware.rig_file import NO_PORT, RigSettings, load_rig
from feargen.hardware.sound import list_speakers
from feargen.protocols import Protocol, load_protocol

_NOISE_BURSTS = 5
_NOISE_LOOP_S = 5.0
NOBODY = (
    "Check that NOBODY is connected to the stimulator or wears the headphones, and that its output is OFF."
)


def list_devices() -> str:
    """Describe the drivers, and this computer's serial ports and speakers."""
    try:
        speakers = [f"  {name}" for name in list_speakers()]
    except FeargenError as error:
        speakers = [f"  {error}"]
    drivers = {name: find_driver(name).summary for name in driver_names()}
    drivers[NO_PORT] = "No trigger box: a study without shocks, and with markers only over LSL"
    sections = {
        "Drivers (port.driver)": [f"  {name:<22}{summary}" for name, summary in drivers.items()],
        "Serial ports (port.address)": [
            f"  {port.device:<22}{port.description}" for port in sorted(comports())
        ],
        "Speakers (startle.speaker, sound.speaker)": speakers,
    }
    return "\n\n".join("\n".join([title, *(rows or ["  none found"])]) for title, rows in sections.items())


def check_rig(
    rig: Path | str, protocol: Protocol | str | Path = "simple", out: Path | str | None = None
) -> None:
    """Make the checks of a session's preflight that need no window and no open port.

    Raises
    ------
    FeargenError
        With a remedy for everything that would keep a session from starting.
    """
    settings = load_rig(rig)
    problems = find_problems(settings, load_protocol(protocol), None if out is None else Path(out))
    enforce(find_absent_parts(settings) + problems, rig)


def measure_screen(rig: Path | str, *, index: int | None = None, fullscreen: bool | None = None) -> float:
    """Calibrate the screen with a ruler, record it in the rig file, and return its pixels per mm."""
    require_lab_extra()
    before = load_rig(rig).screen
    if index is None:
        index = before.index if before else 0
    if fullscreen is None:
        fullscreen = before.fullscreen if before else True
    measured = window.calibrate_screen(index, fullscreen)
    if measured is None:
        raise FeargenError(f"The measurement was stopped, and {rig} is unchanged.")
    values = {"index": index, "fullscreen": fullscreen, **measured, "calibrated_on": date.today()}
    update_rig(Path(rig), "screen", values)
    return measured["px_per_mm"]


def measure_noise(
    rig: Path | str,
    confirm: Callable[[str], None],
    read_meter: Callable[[], float],
    protocol: Protocol | str | Path | None = None,
) -> float:
    """Play the probe's noise for a sound meter, and record the reading and date in the rig file.

    Parameters
    ----------
    confirm
        Shows a request and returns once it is met, or raises to stop.
    read_meter
        Returns the reading in dB. A sound card's noise goes on until it does.
    protocol
        If its outcome is a sound file, that is measured in place of the probe.
    """
    settings = load_rig(rig)
    sound = None if protocol is None else load_protocol(protocol).sound_file
    loudness = settings.sound if sound else settings.startle
    if loudness is None:
        raise FeargenError(f"{rig} has no [sound]. Add that section, with a speaker from: feargen rig list")
    if not sound and settings.startle.source == "none":
        raise FeargenError(
            f'{rig} has startle.source = "none", so there is no noise to measure. '
            "To measure a protocol's sound file, add --protocol."
        )
    hint = " The sound will repeat: note the highest reading." if sound else ""
    confirm(f"{NOBODY} Put the meter where the ear will be.{hint}")
    values: dict[str, object] = {"measured_sha256": sound.sha256} if sound else {}
    if sound or settings.startle.source == "sound":
        with closing(open_card(settings, card_sounds(settings, _NOISE_LOOP_S, sound))) as card:
            card.loop(OUTCOME if sound else PROBE)
            level_db = read_meter()
        values["measured_volume"] = loudness.volume
    else:
        _trigger_generator(settings, confirm)
        level_db = read_meter()
    values |= {"level_db": level_db, "measured_on": date.today(), "measured_device": loudness.device}
    update_rig(Path(rig), "sound" if sound else "startle", values)
    return level_db


def _trigger_generator(settings: RigSettings, confirm: Callable[[str], None]) -> None:
    clock = RealClock()
    with open_lines(settings.port, clock) as lines:
        confirm(
            f"The generator will be triggered {_NOISE_BURSTS} times. Switch it to continuous noise if it "
            "can be: a meter reads a short burst too low."
        )
        with deferred_signals() as signals:
            for _ in range(_NOISE_BURSTS):
                if not signals:
                    lines.pulse(settings.startle.bit, Delivery())
                    clock.sleep_until(clock.now() + 0.5)
        if signals:
            raise KeyboardInterrupt


def pulse_each_line(rig: Path | str, confirm: Callable[[str], None]) -> None:
    """Pulse each line once, then each marker code. `confirm` shows what comes next, and may raise to stop."""
    settings = load_rig(rig)
    if not settings.port.box.lines:
        raise FeargenError(f'{rig} has port.driver = "{NO_PORT}", so there is no line to test.')
    wired = {settings.stimulator.line: " (SHOCK)", settings.startle.line: " (startle probe)"}
    tests = {
        f"line {line}{wired.get(line, '')}": 1 << (line - 1) for line in range(1, settings.port.box.lines + 1)
    }
    tests |= {f"marker {name} = {code}": code for name, code in settings.markers.codes.items()}
    confirm(NOBODY)
    with open_lines(settings.port, RealClock()) as lines:
        for name, bits in tests.items():
            confirm(f"Next: one {settings.port.high_s * 1000:g} ms pulse of {name}.")
            with deferred_signals() as signals:
                lines.pulse(bits, Delivery())
                lines.ask()
            if signals:
                raise KeyboardInterrupt
        confirm("That was the last. If you turned the stimulator's output on, turn it OFF.")
