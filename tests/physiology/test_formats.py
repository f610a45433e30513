import shutil

import numpy as np
import pytest

from feargen import FeargenError, read_recording
from feargen.analysis.physiology import channels
from feargen.analysis.physiology.formats import edf
from feargen.analysis.physiology.markers import marker_sources, pulses
from feargen.analysis.physiology.recording import Channel, Marker, Recording
from feargen.analysis.physiology.settings import ChannelSettings
from tests.physiology.writers import WRITERS, trigger_channel, write_vhdr, write_xdf

MARKERS = [Marker(0.5, "8"), Marker(2.25, "73"), Marker(7.001, "8")]
EMG_MV, EDA_US = np.random.default_rng(1).normal(0, 0.05, 10_000), np.linspace(4, 5, 10_000)
SIGNALS = {"EMG": (EMG_MV, "mV"), "GSR": (EDA_US, "uS")}


def in_our_units(recording, kind, **settings):
    settings = ChannelSettings(**settings)
    return channels.signal(recording, channels.find_channel(recording, kind, settings), kind, settings)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_samples_and_markers(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(edf, "_PART_BYTES", 30_000)
    WRITERS[suffix](path := tmp_path / f"é{suffix}", SIGNALS, 1000, MARKERS)
    recording = read_recording(path)
    assert recording.channel("emg").rate_hz == pytest.approx(1000)
    assert in_our_units(recording, channels.EMG) == pytest.approx(EMG_MV * 1000, abs=0.01)
    assert in_our_units(recording, channels.EDA) == pytest.approx(EDA_US, abs=1e-4)
    (first, second, third), _ = next(marker_sources(recording))
    assert [first.time_s, second.time_s, third.time_s] == pytest.approx([0.5, 2.25, 7.001])
    assert first.code == third.code != second.code


@pytest.mark.parametrize("suffix", [*WRITERS, ".acq", ".mat"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 20], ids=["empty", "foreign"])
def test_a_broken_file_is_refused_by_name(suffix, content, tmp_path):
    (path := tmp_path / f"P1{suffix}").write_bytes(content)
    with pytest.raises(FeargenError, match=path.name):
        read_recording(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Pilot, day 2\n\nTime (ms);EDA [µS]\n0;4,5\n\n10;4,75\n20;5\n", "cp1252"),
        ("time\tEDA\r\ns\tµS\r\n7.00\t4.5\r\n7.01\t4.75\r\n7.02\t5\r\n", "utf-16"),
        ('"time_s","eda_us",\n0,4.5,\n0.01,4.75,\n0.02,5,\n', "utf-8-sig"),
        ("t   EDA(kOhm)\n0   222.2222\n0.01   210.5263\n0.02   200\n", "ascii"),
        ("EDA (microsiemens)\n4.5\n4.75\n5\n", "ascii"),
        ("EDA (µS)\n4,5\n4,75\n5,0\n", "utf-8"),
        ("Sample,Time (s),EDA (uS),Event\n1,0,4.5,start\n2,0.01,4.75,\n3,0.02,5,\n", "utf-8"),
    ],
)
def test_text_as_people_save_it(text, encoding, tmp_path):
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    recording = read_recording(path, rate_hz=100 if text.startswith("EDA") else None)
    assert in_our_units(recording, channels.EDA) == pytest.approx([4.5, 4.75, 5])
    assert recording.channels[0].rate_hz == pytest.approx(100)
    assert recording.markers == [Marker(0, "start")] * ("start" in text)


def test_neither_rate_nor_unit_nor_channel_is_guessed(tmp_path):
    (path := tmp_path / "a.csv").write_text("EMG left,EMG right\n1,2\n3,7\n")
    with pytest.raises(FeargenError, match="rate_hz"):
        read_recording(path)
    recording = read_recording(path, rate_hz=1000)
    for settings, words in [({}, "several channels"), ({"channel": "EMG left"}, "no unit")]:
        with pytest.raises(FeargenError, match=words):
            in_our_units(recording, channels.EMG, **settings)
    named = {"channel": "emg RIGHT", "reference": "EMG left", "unit": "V", "gain": 1000}
    assert in_our_units(recording, channels.EMG, **named) == pytest.approx([1000, 4000])


def test_dropped_samples_leave_a_gap_and_move_nothing(tmp_path):
    true_s = np.delete(np.arange(30_000) / 500, np.s_[20_000:20_100])
    stamps_s = true_s + np.random.default_rng(1).normal(0, 0.003, len(true_s))
    write_xdf(path := tmp_path / "a.xdf", {"EDA": (true_s, "uS")}, 500, MARKERS, stamps_s)
    channel = read_recording(path).channel("EDA")
    even = channel.evenly()
    assert np.isnan(even).sum() == pytest.approx(99, abs=1)
    assert np.nanmax(np.abs(even - np.arange(len(even)) / channel.rate_hz)) < 0.003


def test_a_header_that_names_another_persons_data_is_refused(tmp_path):
    write_vhdr(tmp_path / "P1.vhdr", SIGNALS, 1000, MARKERS)
    with pytest.raises(FeargenError, match=r"P1\.eeg, so it was renamed"):
        read_recording(shutil.copy(tmp_path / "P1.vhdr", tmp_path / "P2.vhdr"))
    (tmp_path / "P1.eeg").unlink()
    with pytest.raises(FeargenError, match=r"P1\.eeg, which is not beside it"):
        read_recording(tmp_path / "P1.vhdr")


def channel_of(name, samples):
    return Channel(name, "V", 1000, len(samples), np.asarray(samples, float).copy)


def test_lines_that_rest_high_rise_apart_or_carry_noise():
    codes = trigger_channel(MARKERS, 10_000, 1000)
    assert pulses(channel_of("Trigger", 255 - codes)) == MARKERS
    codes[2250], codes[2260] = 64, 1
    assert pulses(channel_of("Trigger", codes)) == MARKERS
    analogue = channel_of("CS", 3.3 * (codes > 0) + EMG_MV)
    recording = Recording(None, [analogue, channel_of("ECG", np.sin(np.arange(10_000) / 100))], [])
    ((markers, _),) = marker_sources(recording)
    assert [marker.time_s for marker in markers] == [0.5, 2.25, 7.001]


def test_a_compressed_biopac_file_gives_its_twins_samples_and_no_wrong_marker(shared):
    folder = shared / "data/recordings/biopac"
    plain, compressed = (read_recording(folder / f"physio-5.0.1{end}.acq") for end in ("", "-c"))
    assert plain.markers[1] == (8618 / 2000, "Breathe In")
    assert compressed.markers == []
    assert "positions are wrong" in compressed.notes[0]
    assert [channel.rate_hz for channel in compressed.channels] == [2000, 1000, 3.90625, 2000]
    eda = [in_our_units(each, channels.EDA, channel="EDA - GSR100C") for each in (plain, compressed)]
    assert (eda[0] == eda[1]).all()
    assert eda[0].mean() == pytest.approx(3.8, abs=0.2)
    assert read_recording(folder / "r42_test.acq").breaks_s == [3.881]
    assert read_recording(folder / "iso_8859_1.acq").channels[0].name == "Débit"


def test_real_brainvision_edf_and_xdf_files(shared):
    folder = shared / "data/recordings"
    vision = read_recording(folder / "brainvision/test.vhdr")
    stored = np.fromfile(folder / "brainvision/test.eeg", "<i2").reshape(-1, 32) * 0.5
    assert np.column_stack([each.samples() for each in vision.channels]) == pytest.approx(stored)
    assert [vision.channel(name).unit for name in ("FP2", "F3", "CP6", "HR")] == ["µV", "µV", "µS", "uS"]
    assert vision.markers[0] == (0.486, "Stimulus/S253")
    assert (
        read_recording(folder / "brainvision/test_old_layout_latin1_software_filter.vhdr")
        .channel("F7")
        .length
        == 251
    )
    biosemi = read_recording(folder / "edf/test_bdf_stim_channel.bdf")
    assert [pulses(channel)[:2] for channel in biosemi.channels] == [[], [], [], [(0.484, "4"), (0.62, "2")]]
    uneven = read_recording(folder / "edf/test_uneven_samp.edf")
    assert [(each.rate_hz, len(each.samples())) for each in uneven.channels] == [(100, 11_000), (12.8, 1408)]
    assert read_recording(folder / "xdf/minimal.xdf").channels[0].samples()[:2].tolist() == [192, 12]
    assert [each.length for each in read_recording(folder / "xdf/empty_streams.xdf").channels] == [10]
    resets = read_recording(folder / "xdf/clock_resets.xdf").channels[0]
    assert (resets.length, round(resets.rate_hz)) == (27_815, 93)
    assert np.isnan(resets.evenly()).sum() / resets.rate_hz == pytest.approx(273.5, abs=1)
