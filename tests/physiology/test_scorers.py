import numpy as np
import pytest

from feargen import FeargenError, score_skin_conductance, score_startle
from tests.physiology.simulated import SHAPES, blinking, sweating


@pytest.mark.parametrize(("shape", "rate_hz"), list(zip(SHAPES, [1000, 2000, 500, 2048, 1000], strict=True)))
def test_blinks_are_scored_through_hum_movement_and_other_blinks(shape, rate_hz):
    rng = np.random.default_rng(1)
    emg, probes_s, _, peaks_uv = blinking(rng, shape, 50, rate_hz, mains_hz=59.9 if rate_hz > 1000 else 50.1)
    scores = score_startle(emg, rate_hz, probes_s)["amplitude"]
    kept = scores.notna().to_numpy()
    assert kept.mean() > 0.85
    assert np.corrcoef(scores[kept], peaks_uv[kept])[0, 1] > 0.98
    assert np.mean((scores[kept] > 0) == (peaks_uv[kept] > 0)) > 0.95
    assert scores[kept].sum() == pytest.approx(peaks_uv[kept].sum(), rel=0.15)


def test_rectified_emg_is_refused():
    emg, probes_s, _, _ = blinking(np.random.default_rng(1), "bell", 10, hum_uv=0)
    with pytest.raises(FeargenError, match="rectified"):
        score_startle(np.abs(np.diff(emg)), 1000, probes_s)


def test_each_spoiled_probe_has_its_reason():
    emg = np.random.default_rng(2).normal(0, 2, 30_000)
    burst = 100 * np.sin(np.arange(50) * 1.1)
    for start in (2050, 5990, 10_050, 12_050, 14_050, 18_135):
        emg[start : start + 50] += burst
    emg[7500:8500] *= 6
    emg[10_050:10_100] = (30 * burst).clip(-500, 500)
    emg[12_020] = np.nan
    emg[15_400:16_600] = 0
    probes_s = [2, 4, 6, 8, 10, 12, 14, 16, 18, 29.99, -1, np.nan]
    scores = score_startle(emg, 1000, probes_s, shocks_s=[13.9])
    assert scores["rejected"].tolist() == [
        *("", "", "blink before the window", "noisy baseline", "clipped", "gap in the recording"),
        *("shock in the window", "no signal", "", "not recorded", "not recorded", "not recorded"),
    ]
    assert (scores["amplitude"].isna() == (scores["rejected"] != "")).all()
    # The mean of a rectified sine is 2 / pi of its height.
    assert scores["amplitude"][[0, 1, 8]].tolist() == [pytest.approx(200 / np.pi, rel=0.1), 0, 0]
    assert scores["onset_s"][0] == pytest.approx(0.05, abs=0.006)
    assert score_startle(emg, 1000, [18], onset_ms=(20, 145), latest_peak_ms=200)["amplitude"][0] > 50


@pytest.mark.parametrize(("rate_hz", "noise_us"), [(10, 0.002), (100, 0), (100, 0.01), (1000, 0.02)])
def test_skin_conductance_responses_are_found_and_measured(rate_hz, noise_us):
    signal, onsets_s, sizes_us = sweating(np.random.default_rng(1), 40, rate_hz, noise_us)
    scores = score_skin_conductance(signal, rate_hz, onsets_s)
    assert scores["amplitude"].to_numpy() == pytest.approx(sizes_us, abs=0.03, rel=0.05)


def response(times_s, onset_s, size_us):
    since_s = np.maximum(times_s - onset_s, 0)
    return size_us * (since_s / 1.5) ** 2 * np.exp(2 - since_s / 0.75)


def test_only_a_large_enough_response_that_starts_in_the_window_counts():
    times_s = np.arange(15_000) / 100
    planted = [(10.5, 1), (31.1, 0.5), (53.3, 0.5), (73.9, 1), (92, 0.015), (111.2, 0.1), (113.3, 0.4)]
    signal = 5 + sum(response(times_s, *each) for each in planted)
    scores = score_skin_conductance(signal, 100, [110, 10, 30, 50, 70, 90])
    assert scores["amplitude"].tolist() == pytest.approx([0.37, 0, 0.5, 0.5, 0, 0], abs=0.025)
    assert scores.loc[2, ["onset_s", "peak_s"]].tolist() == pytest.approx([1.1, 2.6], abs=0.2)


def test_a_response_is_kept_when_a_larger_one_follows_on_a_plateau():
    times_s = np.arange(3000) / 100
    signal = 5 + 0.1 * np.clip(times_s - 12, 0, 2) + np.clip(times_s - 14.3, 0, 2) + times_s**2 * -1e-6
    assert score_skin_conductance(signal, 100, [10])["amplitude"][0] == pytest.approx(0.2, abs=0.05)


def test_a_rise_ends_where_the_answer_to_a_later_probe_may_begin():
    times_s = np.arange(3000) / 100
    signal = 5 + 0.1 * np.clip(times_s - 12, 0, 10)
    assert score_skin_conductance(signal, 100, [10])["amplitude"][0] == pytest.approx(1, abs=0.03)
    cut = score_skin_conductance(signal, 100, [10], disturbances_s=[14.1])
    assert cut["amplitude"][0] == pytest.approx(0.3, abs=0.03)


def test_each_spoiled_trial_has_its_reason():
    signal = 5 + np.random.default_rng(1).normal(0, 0.002, 16_000)
    signal[1200] = np.nan
    signal[3200:3230] -= 3
    signal[4900:5600] = 0
    signal[6900:7600] = 9
    scores = score_skin_conductance(
        signal, 100, [10, 30, 50, 70, 90, 110, 130, 158], disturbances_s=[92, 108, 126]
    )
    assert scores["rejected"].tolist() == [
        *("gap in the recording", "sudden jump", "no signal", "clipped"),
        *("probe or shock too near", "probe or shock too near", "", "not recorded"),
    ]
    assert scores["amplitude"].dropna().to_dict() == {6: 0}


@pytest.mark.parametrize("score", [score_startle, score_skin_conductance])
def test_odd_arguments(score):
    signal = np.random.default_rng(1).normal(5, 0.01, 9000)
    assert list(score(signal, 1000, [])) == ["amplitude", "onset_s", "peak_s", "rejected"]
    for useless in ([], np.full(9000, np.nan), np.full(9000, 3)):
        assert score(useless, 1000, [2])["amplitude"].isna().all()
    before = signal.copy()
    assert score(signal.tolist(), 1000, 2).equals(score(signal, 1000, [2]))
    assert (signal == before).all()
    for arguments, rules, words in [
        ((signal, 0, [2]), {}, "sampling rate"),
        ((signal.reshape(2, -1), 1000, [2]), {}, "one row"),
        ((signal, 1000, ["soon"]), {}, "numbers only"),
        ((signal, 1000, [2]), {"window": 3}, "window is not a setting"),
        ((signal, 1000, [2]), {"gain": 3}, "gain is not a setting"),
    ]:
        with pytest.raises(FeargenError, match=words):
            score(*arguments, **rules)
