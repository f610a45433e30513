"""Stands in for what that Windows has and Wine 8 lacks. Python runs this as it starts."""

import _winapi
import os
import sys
from types import SimpleNamespace

# Without WMI, `platform` asks the older interface.
sys.modules["_wmi"] = None
sys.modules["serial.tools.list_ports_windows"] = SimpleNamespace(comports=lambda include_links=False: [])
del _winapi.CopyFile2
os.getppid = sys.modules["nt"].getppid = lambda: 0
