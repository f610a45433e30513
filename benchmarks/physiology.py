"""Physiology: alignment, startle against simulated truth, skin conductance against Ledalab, time and memory.

    uv run --with neurokit2 --with ledapy python benchmarks/physiology.py [PART...]

The parts are alignment, startle, ledalab, neurokit, memory and recovery. Ledapy is a port of Ledalab, and
that part needs its example recording in ../shared. Exits with 1 on a missed target.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from measure import FEARGEN, measure

import feargen
from feargen.analysis.physiology.alignment import AlignmentError, align
from feargen.analysis.physiology.events import session_events
from feargen.analysis.physiology.synthetic import POTENTIATION
from feargen.analysis.tables import read_record

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))
from tests.physiology import simulated  # noqa: E402
from tests.physiology.writers import WRITERS  # noqa: E402


def alignment(cases: int = 500) -> bool:
    worst_s, misplaced, accepted = 0.0, 0, 0
    for seed in range(cases):
        rng = np.random.default_rng(seed)
        protocol, rate_hz = ("simple", "differential")[seed % 2], rng.choice([500, 1000, 2000])
        events = simulated.events_of(seed, protocol)
        true_s = events["time_s"].to_numpy() * (1 + rng.uniform(-200e-6, 200e-6)) + rng.uniform(-50, 600)
        markers = simulated.markers_at(true_s, events["label"], rng, rate_hz)
        error_s = np.abs(align(events, markers, 1 / rate_hz).times_s - true_s).max()
        worst_s, misplaced = max(worst_s, error_s), misplaced + (not error_s <= 0.002)
        try:
            align(simulated.events_of(seed + cases, protocol), markers, 1 / rate_hz)
            accepted += 1
        except AlignmentError:
            pass
    print(f"Alignment, {cases} cases: worst error {worst_s * 1000:.2f} ms, {misplaced} cases over 2 ms")
    print(f"  {accepted} of {cases} recordings of another schedule accepted")
    return not misplaced and not accepted


def startle(people: int = 20) -> bool:
    least = []
    for shape in simulated.SHAPES:
        rows = []
        for seed in range(people):
            emg, probes_s, sizes_uv, peaks_uv = simulated.blinking(np.random.default_rng(seed), shape)
            scores = feargen.score_startle(emg, 1000, probes_s)["amplitude"].to_numpy()
            kept = ~np.isnan(scores)
            right = (scores[kept] > 0) == (sizes_uv[kept] > 0)
            r = [np.corrcoef(scores[kept], truth[kept])[0, 1] for truth in (peaks_uv, sizes_uv)]
            rows.append([*r, right.mean(), 1 - kept.mean()])
        r, r_nominal, right, rejected = np.mean(rows, axis=0)
        least.append(min(row[0] for row in rows))
        print(
            f"Startle, {shape}: r = {r:.3f} with the blink alone (least {least[-1]:.3f}), {r_nominal:.3f} "
            f"with its nominal size; presence right in {right:.1%}; {rejected:.1%} rejected"
        )
    return min(least) >= 0.95


def ledalab() -> bool:
    from ledapy import utils
    from scipy.io import loadmat

    path = ROOT.parent / "shared/data/recordings/skin_conductance/EDA1_long_100Hz.mat"
    # Its unit is unknown. This gives it a level of about 10 µS.
    signal = loadmat(path)["data"]["conductance"][0][0][0].astype(float) / 1e4
    onsets_s = np.arange(5, len(signal) / 100 - 10, 0.5)
    smooth, _ = utils.smooth_adapt(signal, 100, 1e-5)
    troughs, peaks = utils.get_peaks(smooth)
    sizes = smooth[peaks] - smooth[troughs[: len(peaks)]]
    lags_s = troughs[: len(peaks)] / 100 - onsets_s[:, None]
    theirs = np.where((lags_s >= 0.9) & (lags_s <= 3.5) & (sizes >= 0.02), sizes, 0).max(axis=1)
    ours = feargen.score_skin_conductance(signal, 100, onsets_s)["amplitude"].to_numpy()
    r, agreed = np.corrcoef(ours, theirs)[0, 1], np.mean((ours > 0) == (theirs > 0))
    print(f"Ledalab, {len(ours)} windows, {np.sum(theirs > 0)} responses: r = {r:.3f}, presence {agreed:.1%}")
    return bool(r >= 0.9)


def neurokit() -> bool:
    import neurokit2

    signal, onsets_s, _ = simulated.sweating(np.random.default_rng(1), trials=194, rate_hz=2000)
    score = feargen.score_skin_conductance
    seconds = []
    for work in (lambda: score(signal, 2000, onsets_s), lambda: neurokit2.eda_process(signal, 2000)):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    ours, theirs = seconds
    print(
        f"An hour at 2 kHz: {ours:.3f} CPU s, and eda_process {theirs:.2f}: {theirs / ours:.0f} times sooner"
    )
    return ours <= theirs / 2


def memory() -> bool:
    peaks_mb = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(*FEARGEN, "dry-run", "differential", "--participants", 1, "--out", folder, "--seed", 1)
        # In another process: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write_an_hour, folder).result()
        for suffix in WRITERS:
            run = measure(
                *FEARGEN, "score", folder, "--recordings", folder / suffix[1:], "--out", folder / "out"
            )
            print(f"An hour of two channels at 2 kHz, {suffix}: {run.cpu_s:.1f} CPU s, {run.peak_mb:.0f} MB")
            peaks_mb.append(run.peak_mb)
    return max(peaks_mb) < 500


def _write_an_hour(folder: Path) -> None:
    rng = np.random.default_rng(1)
    events = session_events(feargen.read_session(folder / "sim001.h5"))
    events = events[events["time_s"] < 3595]
    markers = simulated.markers_at(events["time_s"], events["label"].str.split().str[0], rng, 2000)
    eda = simulated.sweating(rng, trials=200, rate_hz=2000)[0][:7_200_000]
    signals = {"EMG": (rng.normal(0, 3, len(eda)), "uV"), "EDA": (eda, "uS")}
    for suffix, write in WRITERS.items():
        (folder / suffix[1:]).mkdir()
        write(folder / suffix[1:] / f"sim001{suffix}", signals, 2000, markers)


def recovery(people: int = 60) -> bool:
    """One study with a planted gradient and one without, from the dry run to the ANOVA."""
    found = []
    for gradient in (True, False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            sessions = feargen.dry_run("differential", people, folder, seed=1)
            feargen.write_recordings(sessions, folder / "recordings", gradient=gradient)
            scores = feargen.score_study(folder, folder / "recordings").trials
            anova = feargen.fit_gradients(read_record(folder, scores=scores), outcome="startle").anova
        p = anova["p_greenhouse_geisser"][0]
        means = scores[scores["phase"] == "generalization"].pivot_table("startle_uv", "participant", "role")
        ratio = means["CS+"].sum() / means["CS-"].sum()
        planted = (1 + POTENTIATION) / (1 + POTENTIATION / 16) if gradient else 1
        print(f"Recovery, {people} people: CS+ over CS- is {ratio:.2f}, planted {planted:.2f}; p = {p:.2g}")
        found.append(p < 0.05)
    return found == [True, False]


PARTS = {part.__name__: part for part in (memory, alignment, startle, ledalab, neurokit, recovery)}

if __name__ == "__main__":
    missed = [name for name in sys.argv[1:] or PARTS if not PARTS[name]()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
