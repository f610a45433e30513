"""Stands in for what that Windows has and Wine 8 lacks. Python runs this as it starts."""

import _winapi
import os
import sys
import time
from types import SimpleNamespace

# Without WMI, `platform` asks the older interface.
sys.modules["_wmi"] = None
sys.modules["serial.tools.list_ports_windows"] = SimpleNamespace(comports=lambda include_links=False: [])
# Windows' clock ticks 64 times a second, and Dask waits for ever to see one that stands still.
time.time = lambda *, exact=time.time: exact() * 64 // 1 / 64
del _winapi.CopyFile2
os.getppid = sys.modules["nt"].getppid = lambda: 0
