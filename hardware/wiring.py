"""No probe or marker may be able to raise the shock line, and no marker the probe's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from feargen.errors import name_some

if TYPE_CHECKING:
    from feargen.hardware.rig_file import RigSettings


def check_wiring(rig: RigSettings) -> None:
    """Raise `ValueError`, with a remedy, for lines and codes that do not suit the port or each other."""
    count, twins = rig.port.box.lines, rig.port.box.twins
    lines = {"stimulator": rig.stimulator.line, "startle": rig.startle.line}
    wired = {device: line for device, line in lines.items() if line}
    if not count and (wired or rig.markers.codes):
        raise ValueError(
            'port.driver = "none" has no lines; delete [stimulator], [markers] and startle.line, '
            "or name the driver of your box"
        )
    for device, line in wired.items():
        if line > count:
            raise ValueError(f"{device}.line = {line}, but this port has lines 1 to {count}")
        if twins and line not in twins:
            raise ValueError(
                f"{device}.line = {line}, which this box could raise by mistake after a failed write; "
                f"wire the {device} to one of the lines {name_some(twins)}"
            )
    if rig.startle.line == rig.stimulator.line:
        raise ValueError("startle.line is the stimulator's, so every probe would shock; use another line")
    reserved = {line: f"and would trigger the {device}" for device, line in wired.items()}
    reserved |= {
        twins[line]: f"and could trigger the {device}, since this box can mistake it for line {line}"
        for device, line in wired.items()
        if twins
    }
    for name, code in rig.markers.codes.items():
        if code >> count:
            raise ValueError(f"markers.{name} = {code}, but this port's largest code is {2**count - 1}")
        for line, danger in reserved.items():
            if code >> (line - 1) & 1:
                raise ValueError(
                    f"markers.{name} = {code} raises line {line} {danger}; "
                    f"choose a code without the bit of value {1 << (line - 1)}"
                )
