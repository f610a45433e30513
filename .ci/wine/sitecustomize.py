"""Stands in for three things that Windows has and Wine 8 lacks. Python runs this as it starts."""

import os
import sys
from types import SimpleNamespace

# Without WMI, `platform` asks the older interface.
sys.modules["_wmi"] = None
sys.modules["serial.tools.list_ports_windows"] = SimpleNamespace(comports=lambda include_links=False: [])
os.getppid = sys.modules["nt"].getppid = lambda: 0
