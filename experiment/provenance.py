"""What is written at the head of a session file."""

import math
import platform
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from feargen.hardware.clock import Clock
from feargen.hardware.rig_file import RigSettings
from feargen.protocols import Protocol, Schedule
from feargen.records import EXPECTANCY, PERCEIVED, rating_column
from feargen.session_file import Header, Setup

_USUAL = (PERCEIVED, EXPECTANCY)


def make_header(
    protocol: Protocol, schedule: Schedule, participant: str, carried_level_ma: float | None = None
) -> Header:
    """It repeats what the trial table needs of the protocol, so that reading it needs no parsing."""
    expectancy, dimension = protocol.scales.get(EXPECTANCY), protocol.dimension
    after = {scale for phase in protocol.phases for scale in phase.rate_after}
    columns = {scale: scale for scale in protocol.rating_windows if rating_column(scale) not in _USUAL}
    columns |= {f"{rating_column(scale)}_after": scale for scale in sorted(after)}
    return Header(
        participant=participant,
        protocol_name=protocol.name,
        protocol_text=protocol.text,
        protocol_fingerprint=protocol.fingerprint,
        span=protocol.span,
        scale_min=expectancy.minimum if expectancy else math.nan,
        scale_max=expectancy.maximum if expectancy else math.nan,
        seed=schedule.seed,
        arm=schedule.arm,
        session=schedule.session,
        sessions=len(protocol.session_numbers),
        learning_continues=protocol.learning_continues(schedule.session),
        carried_level_ma=carried_level_ma,
        outcome=protocol.outcome,
        sound_s=protocol.outcome_s if protocol.outcome == "sound" else None,
        dimension=dimension.name,
        dimension_unit=dimension.unit,
        period=dimension.period,
        other_scales={
            column: protocol.scales[scale].model_dump(include={"minimum", "maximum", "unit"})
            for column, scale in columns.items()
        },
        file_hashes=dict(protocol.file_hashes),
    )


def make_setup(rig: RigSettings, clock: Clock) -> Setup:
    return Setup(datetime.now(UTC).isoformat(), rig.text, rig.port.box.mock, clock.speed, _versions())


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": f"{platform.system()} {platform.release()}"}
    for package in (
        "feargen",
        "numpy",
        "h5py",
        "pyserial",
        "psychopy-lib",
        "pyglet",
        "psychtoolbox",
        "pylsl",
    ):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
