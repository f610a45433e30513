import re
from datetime import date
from pathlib import Path

import pytest

from feargen.errors import FeargenError
from feargen.hardware.ports import driver_names
from feargen.hardware.rig_editing import new_rig, update_rig
from feargen.hardware.rig_file import load_rig, parse_rig
from tests.hardware.emulators import make_rig, rig_text

V1 = Path(__file__).parents[1] / "fixtures" / "v1" / "rig.toml"


def test_a_version_1_rig_file_opens():
    rig = load_rig(V1)
    assert (rig.port.driver, rig.port.address, rig.stimulator.ceiling_ma) == ("serial-byte", "COM3", 40.5)
    assert (rig.startle.speaker, rig.startle.measured_on) == ("Kopfhörer (USB Audio)", date(2027, 1, 2))
    assert (rig.markers.stimuli, rig.lsl.source_id, rig.screen.px_per_mm) == (
        {"S1": 32},
        "feargen-lab-1",
        3.615,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_notepad_s_encodings_and_line_ends_give_the_same_rig(tmp_path, encoding):
    (tmp_path / "rig.toml").write_text(V1.read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert load_rig(tmp_path / "rig.toml") == load_rig(V1)


def test_settings_pasted_with_no_break_spaces_give_the_same_rig(tmp_path):
    (tmp_path / "rig.toml").write_text(
        V1.read_text("utf-8").replace(" = ", "\u00a0=\u00a0"), encoding="utf-8"
    )
    assert load_rig(tmp_path / "rig.toml") == load_rig(V1)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"markers": {"cs_plus": 9}}, "markers.cs_plus = 9 raises line 1 and would trigger the stimulator"),
        ({"markers": {"shock": 1}}, "markers.shock = 1 raises line 1"),
        ({"markers": {"stimuli": {"S1": 6}}}, "markers.stimuli.S1 = 6 raises line 2"),
        ({"port": {"driver": "serial-hex"}}, "test_stimulus = 16 raises line 5 and could trigger the"),
        ({"port": {"driver": "serial-hex"}, "startle": {"line": 6}}, "one of the lines 1, 2, 3, 4"),
        ({"markers": {"probe": 256}}, "largest code is 255"),
        ({"markers": {"probe": -4}}, "markers.probe should be greater"),
        ({"startle": {"line": 1}}, "every probe would shock"),
        ({"startle": {"line": None}}, "line is missing"),
        ({"startle": {"source": "sound"}}, "speaker is missing"),
        ({"stimulator": {"line": "rts"}}, "RTS and DTR move"),
        ({"stimulator": {"line": 0}}, "stimulator.line should be greater"),
        ({"stimulator": {"line": 9}}, "lines 1 to 8"),
        ({"stimulator": {"line": True}}, "whole number"),
        ({"stimulator": {"ceiling_ma": None}}, "ethics approval"),
        ({"stimulator": {"ceiling_ma": float("inf")}}, "ceiling_ma"),
        ({"stimulator": {"celing_ma": 3}}, "celing_ma is not a setting"),
        ({"port": {"driver": "serial"}}, "driver must be one of"),
        ({"port": {"driver": None}}, "port.driver is missing"),
        ({"port": {"baud": None}}, "baud is missing"),
        ({"port": {"baud": 1200}}, "bootloader"),
        ({"port": {"address": None}}, "address is missing"),
        ({"port": {"driver": "parallel", "address": "888"}}, "four characters that Device Manager shows"),
        ({"stimulator": {"range_switch": "x100"}}, "range_switch should be 'none', 'x1' or 'x10'"),
        ({"port": {"driver": "none"}}, "has no lines; delete [stimulator], [markers]"),
        (
            {"startle": {"source": "sound", "speaker": "a"}, "sound": {"speaker": "b"}},
            "startle.speaker differ",
        ),
        ({"sound": {"volume": 0.2}}, "sound.speaker is missing"),
        ({"startle": None}, 'add [startle], with source = "none"'),
        ({"text": {"fonts": "a.ttf"}}, "text.fonts must be a list"),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused_by_key(sections, message):
    with pytest.raises(FeargenError, match=f"^rig.toml: .*{re.escape(message)}"):
        make_rig(**sections)


@pytest.mark.parametrize("typed", ["D010", "0xd010", " 0XD010", "d010h"])
def test_a_parallel_address_may_be_typed_as_device_manager_shows_it(typed):
    assert make_rig("parallel", typed).port.address == "0xD010"


@pytest.mark.parametrize(("typed", "meant"), [("×10", "x10"), ("X 10", "x10"), (1, "x1"), ("None", "none")])
def test_the_range_switch_may_be_typed_as_the_panel_shows_it(typed, meant):
    assert make_rig(stimulator={"range_switch": typed}).stimulator.range_switch == meant


def test_a_font_is_looked_for_beside_the_rig_file(tmp_path):
    (tmp_path / "own.ttf").touch()
    (tmp_path / "rig.toml").write_text(rig_text(text={"fonts": ["own.ttf", "msyh.ttc"]}), encoding="utf-8")
    assert load_rig(tmp_path / "rig.toml").lettering.fonts == [str(tmp_path / "own.ttf"), "msyh.ttc"]


def test_a_newer_version_is_refused_by_name():
    with pytest.raises(FeargenError, match=r"new\.toml has format version 2"):
        parse_rig(rig_text().replace("format_version = 1", "format_version = 2"), "new.toml")


def test_the_template_guesses_nothing_and_works_once_filled_in(tmp_path):
    path = tmp_path / "rig.toml"
    new_rig(path)
    with pytest.raises(FeargenError, match=r"port.driver is missing.*stimulator.ceiling_ma is missing"):
        load_rig(path)
    text = re.sub(r"(?m)^# (driver|address|baud|line|source) ", r"\1 ", path.read_text("utf-8"))
    path.write_text(text.replace("# ceiling_ma = ", "ceiling_ma = 30"), encoding="utf-8")
    with pytest.raises(FeargenError, match="was not overwritten"):
        new_rig(path)

    update_rig(path, "screen", {"width_px": 1920, "height_px": 1080, "px_per_mm": 3.6})
    update_rig(path, "startle", {"level_db": 104.0, "measured_on": date(2027, 1, 2)})
    with pytest.raises(FeargenError, match="level_db"):
        update_rig(path, "startle", {"level_db": 1040.0})
    rig = load_rig(path)
    assert (rig.stimulator.ceiling_ma, rig.screen.width_px, rig.startle.level_db) == (30, 1920, 104)
    assert "# The line wired to the stimulator's trigger input." in rig.text


@pytest.mark.parametrize("driver", driver_names())
def test_the_template_s_codes_suit_every_driver_and_a_measurement_lands_in_its_section(tmp_path, driver):
    path = tmp_path / "rig.toml"
    new_rig(path)
    text = re.sub(r"# (?=driver|address|baud|line =|source =)", "", path.read_text("utf-8"))
    text = text.replace("serial-byte", driver).replace("# ceiling_ma =", "ceiling_ma = 30")
    path.write_text(text, encoding="utf-8")
    update_rig(path, "startle", {"level_db": 104.0})
    text = path.read_text("utf-8")
    assert load_rig(path).port.driver == driver
    assert text.index("level_db = 104") < text.index("# Codes for")
