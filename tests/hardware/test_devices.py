import os
import subprocess
import sys

import pytest

from feargen.hardware.clock import RealClock, VirtualClock
from feargen.hardware.lines import Delivery, Lines
from feargen.hardware.ports.mock import MockPort
from feargen.hardware.stimulator import ShockRefused, Stimulator
from tests.hardware.emulators import make_rig, rising_edges


def stimulator(shocks_before=0, level_ma=10, **limits):
    clock, port = VirtualClock(), MockPort()
    device = Stimulator(
        Lines(port, clock, 0.01, False), clock, make_rig(stimulator=limits).stimulator, shocks_before
    )
    device.level_ma = level_ma

    def shock(pulses=1, late_s=0.0, wait_until=clock.sleep_until):
        delivery = Delivery()
        due_s = clock.now() - late_s
        device.shock(delivery, due_s, pulses=pulses, period_s=0.02, marker=0, wait_until=wait_until)
        return delivery.pulses

    return shock, port, clock


@pytest.mark.parametrize(
    ("settings", "pulses", "reason"),
    [
        ({"level_ma": None}, 1, "confirmed no level"),
        ({"level_ma": 40.1}, 1, "ceiling_ma"),
        ({"max_pulses": 2}, 3, "max_pulses"),
        ({"shocks_before": 5, "max_shocks": 5, "min_gap_s": 0}, 1, "max_shocks"),
        ({"shocks_before": 1}, 1, "min_gap_s"),
    ],
)
def test_a_shock_past_a_limit_is_refused(settings, pulses, reason):
    shock, port, _ = stimulator(**settings)
    with pytest.raises(ShockRefused, match=reason):
        shock(pulses)
    assert port.levels == [0]


def test_limits_count_the_shocks_as_they_go():
    shock, port, clock = stimulator(max_shocks=2)
    shock()
    with pytest.raises(ShockRefused, match="min_gap_s"):
        shock()
    clock.sleep_until(2)
    shock()
    clock.sleep_until(4)
    with pytest.raises(ShockRefused, match="max_shocks"):
        shock()
    assert rising_edges(port, 1) == 2


def test_an_overdue_shock_is_dropped_and_does_not_count():
    shock, port, _ = stimulator(max_shocks=1)
    assert shock(late_s=0.101) == 0
    assert shock(late_s=0.099) == 1
    assert rising_edges(port, 1) == 1


def test_a_stall_inside_a_train_drops_the_rest():
    shock, port, clock = stimulator()
    assert shock(pulses=5, wait_until=lambda time_s: clock.sleep_until(time_s + 0.2)) == 1
    assert rising_edges(port, 1) == 1


def test_the_real_clock_never_wakes_early():
    clock = RealClock(speed=10)
    clock.sleep_until(0.1)
    assert clock.now() >= 0.1


LSL_ROUND_TRIP = """
import os, time, pylsl
from feargen.hardware.clock import RealClock
from feargen.hardware.lsl import MarkerStream
from feargen.hardware.rig_file import LslSettings

clock, name = RealClock(), f"test-{os.getpid()}"
stream = MarkerStream(LslSettings(source_id=name), clock)
print(stream.is_alive())
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("source_id", name, timeout=30)[0])
inlet.open_stream(30)
print(any(stream.reconnect() or stream.is_alive() for _ in range(30)))
before = pylsl.local_clock()
stream.push("shock", clock.now() - 100)
after = pylsl.local_clock()
sample, stamp = inlet.pull_sample(30)
print(sample, before - 101 < stamp < after - 99)
inlet.close_stream()
print(all(stream.is_alive() and not time.sleep(0.1) for _ in range(300)))
"""


def test_lsl_waits_for_its_recorder_stamps_the_event_itself_and_sees_the_recorder_go(tmp_path):
    pytest.importorskip("pylsl")
    config = tmp_path / "lsl_api.cfg"
    config.write_text(
        "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\n"
        "MachineAddresses = {127.0.0.1}\n[lab]\nKnownPeers = {127.0.0.1}\n",
        encoding="utf-8",
    )
    environment = os.environ | {"LSLAPICFG": str(config)}
    result = subprocess.run(
        [sys.executable, "-c", LSL_ROUND_TRIP], env=environment, capture_output=True, text=True, check=True
    )
    assert result.stdout.splitlines() == ["False", "True", "['shock'] True", "False"]
