import tomllib

import numpy as np
import pytest

from feargen.analysis.physiology.alignment import AlignmentError, align
from feargen.analysis.physiology.events import session_events
from feargen.analysis.physiology.recording import Marker
from feargen.experiment.screen import Halt, Showing
from feargen.hardware.rig_file import packaged_text
from feargen.protocols import load_protocol
from tests.experiment.bench import Bench
from tests.hardware.emulators import make_rig
from tests.physiology.simulated import events_of, markers_at


@pytest.fixture(scope="module")
def events():
    return events_of(1)


def recorded(events, drift=150e-6, lead_s=33.3):
    return events["time_s"].to_numpy() * (1 + drift) + lead_s


def marked(events, true_s, **flaws):
    return markers_at(true_s, events["label"], np.random.default_rng(5), **flaws)


@pytest.mark.parametrize("seed", range(8))
def test_events_are_placed_despite_drift_and_wrong_markers_and_another_schedule_is_refused(seed, events):
    rng, own = np.random.default_rng(seed), events_of(seed + 2)
    true_s = recorded(own, rng.uniform(-200e-6, 200e-6), rng.uniform(-50, 500))
    markers = markers_at(true_s, own["label"], rng)
    assert np.abs(align(own, markers, 0.001).times_s - true_s).max() < 0.002
    with pytest.raises(AlignmentError):
        align(events, markers, 0.001)


@pytest.mark.parametrize("kinds", [["shock"], ["probe"], ["onset"], ["shock", "probe"]])
def test_some_kinds_of_marker_are_enough(events, kinds):
    sent = events[events["kind"].isin(kinds)]
    fit = align(events[events["kind"] != "offset"], marked(sent, recorded(sent)), 0.001)
    assert np.abs(fit.times_s - recorded(events[events["kind"] != "offset"])).max() < 0.002


def test_the_end_of_each_pulse_is_not_taken_for_its_start(events):
    markers = marked(events, recorded(events), missing=0)
    markers = sorted([*markers, *(Marker(time_s + 0.01, "255") for time_s, _ in markers)])
    assert np.abs(align(events, markers, 0.001).times_s - recorded(events)).max() < 0.002


def test_a_late_start_and_an_unplugged_cable(events):
    true_s = recorded(events, lead_s=-900)
    markers = [marker for marker in marked(events, true_s) if not 1000 < marker.time_s < 1600]
    placed_s = align(events, markers, 0.001).times_s
    assert np.abs(placed_s - true_s)[true_s > 0].max() < 0.002
    assert not (placed_s[true_s < -0.002] >= 0).any()


@pytest.mark.parametrize("clock_error_s", [-400, 0.008, 400])
def test_a_resumed_run_has_a_clock_of_its_own(events, clock_error_s):
    later = (events["trial"] > 120).to_numpy()
    resumed = events.assign(run=1 + later, time_s=events["time_s"] + 1000 * later)
    true_s = recorded(resumed) + clock_error_s * later
    fit = align(resumed, marked(resumed, true_s), 0.001)
    assert np.abs(fit.times_s - true_s).max() < 0.002
    assert fit.breaks_s == []


@pytest.mark.parametrize("lost_s", [0.05, 100])
def test_no_event_is_misplaced_when_the_recorder_loses_time(events, lost_s):
    true_s = recorded(events)
    true_s = np.select([true_s < 2000, true_s < 2000 + lost_s], [true_s, np.nan], true_s - lost_s)
    fit = align(events, marked(events, true_s), 0.001)
    assert np.isnan(fit.times_s[np.isnan(true_s)]).all()
    assert np.nanmax(np.abs(fit.times_s - true_s)) < 0.002
    assert np.isnan(fit.times_s).sum() <= np.isnan(true_s).sum() + 4
    ((start_s, end_s),) = fit.breaks_s
    assert start_s < 2000 < end_s


def test_the_same_trials_with_a_longer_pause_are_someone_elses(events):
    with pytest.raises(AlignmentError, match="longer pauses"):
        align(events, marked(events, recorded(events) + 7 * (events["trial"] > 30)), 0.001)


def test_evenly_spaced_trials_are_told_apart_by_their_codes():
    own, other = (events_of(seed, interval_s=8).query("kind == 'onset' and trial < 70") for seed in (1, 2))
    markers = marked(own, recorded(own))
    assert np.abs(align(own, markers, 0.001).times_s - recorded(own)).max() < 0.002
    with pytest.raises(AlignmentError, match="codes"):
        align(other, markers, 0.001)
    with pytest.raises(AlignmentError, match="several places"):
        align(own, [Marker(time_s, "1") for time_s, _ in markers if time_s > 300], 0.001)


@pytest.mark.parametrize("protocol", ["differential", "rings"])
def test_the_templates_markers_align_a_session_that_was_stopped_and_resumed(protocol, monkeypatch, tmp_path):
    def stop_once(view, shown_s):
        is_due = isinstance(view, Showing) and view.trial == 40
        return [Halt("stop", shown_s + 1)] if is_due else None

    rig = make_rig(
        "serial-byte", tmp_path / "port", markers=tomllib.loads(packaged_text("template"))["markers"]
    )
    bench = Bench(monkeypatch, tmp_path, load_protocol(protocol), rig=rig, script=stop_once)
    bench.run()
    events = session_events(bench.run())
    on_the_wire = [Marker(time_s * 1.0001, str(bits)) for time_s, bits in bench.box.levels[1:] if bits]
    fit = align(events, on_the_wire, 0.001)
    assert events["run"].max() == 2
    assert (fit.matched, fit.surplus) == (len(events), 2)  # Each run's start has a marker too.
    probes_s = fit.times_s[events["kind"] == "probe"]
    assert probes_s == pytest.approx(np.array(bench.box.edges(2)) * 1.0001, abs=0.001)
