"""Protocol files and the schedules drawn from them."""

from feargen.protocols.copying import copy_protocol
from feargen.protocols.description import describe
from feargen.protocols.protocol import Protocol
from feargen.protocols.reading import BUILT_IN, load_protocol, parse_protocol
from feargen.protocols.schedule import Schedule, make_schedule
from feargen.protocols.sheet import exposure_sheet
from feargen.protocols.totals import Exposure, exposure

__all__ = [
    "BUILT_IN",
    "Exposure",
    "Protocol",
    "Schedule",
    "copy_protocol",
    "describe",
    "exposure",
    "exposure_sheet",
    "load_protocol",
    "make_schedule",
    "parse_protocol",
]
