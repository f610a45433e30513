import re
import tomllib
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feargen.errors import FeargenError
from feargen.protocols import exposure_sheet, load_protocol, make_schedule, parse_protocol
from tests.protocols.editing import SHORT, edited

TEXT = load_protocol("differential").text


def dotted_keys(table):
    for key, value in table.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in dotted_keys(value))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"format_version": 2}, "Begin each with [[phase]]"),
        ({"phase": [{"kind": "recall"}]}, "--as-phases"),
        ({"sessions": {"learning": "afresh"}}, "--as-phases"),
        ({"format_version": None}, "is not a protocol"),
        ({"acquisition.shocks": 13}, "in acquisition, shocks = 13 is more than cs_plus = 12"),
        ({"acquisition.shocks": True}, "acquisition.shocks must be a whole number"),
        ({"acquisition.shoks": 3, "acquisition.shocks": None}, "acquisition.shoks is not a setting"),
        ({"practice.shocks": 1}, "practice.shocks is not a setting"),
        ({"acquisition.probes": 25}, "more than the block's 24 trials"),
        ({"acquisition.cs_minus": 2}, "raise that to 4"),
        ({"arm.small.cs_minus": "S1"}, "arm.small uses one circle twice"),
        ({"arm.small.test": ["S1", "S2"]}, "arm.small uses one circle twice"),
        ({"stimuli.S2": 50.8}, "one circle twice (S1, S2)"),
        ({"arm.large.cs_plus": "S11"}, "arm.large names S11"),
        ({"arm.large.cs_minus": None}, "give arm.large a cs_minus"),
        ({"arm.large.test": []}, "list arm.large.test"),
        ({"reacquisition.cs_plus": 0, "reacquisition.shocks": 0}, "reacquisition has no trials"),
        ({"generalization.blocks": 100}, "5000 in all"),
        ({"timing.interval_s": [10, 7]}, "smaller number first"),
        ({"timing.interval_s": [7]}, "timing.interval_s must be two numbers"),
        ({"timing.interval_s": [4, 10]}, "probe.in_interval_s starts too late"),
        ({"timing.size_rating_s": 4}, "outlast the circle's 9 s"),
        ({"timing.size_rating_s": float("nan")}, "timing.size_rating_s should be a finite number"),
        ({"shock.pulses": 9, "shock.pulse_period_ms": 1000}, "a shock is over before the next trial"),
        ({"shock.pulses": 3, "shock.pulse_period_ms": 2}, "the pulses overlap"),
        ({"probe.in_interval_s": [0, 1]}, "after the shock"),
        ({"probe.level_db": 150}, "probe.level_db should be less than or equal to 120"),
        ({"calibration.target_rating": 11}, "at most 10"),
        ({"scales.size.maximum": 0}, "in scales.size, minimum must be below maximum"),
        ({"display.foreground": "white"}, "must be a colour"),
        ({"texts.goodbye": None}, "texts.goodbye is missing"),
        ({"texts.stop": " "}, "in texts.stop, "),
        ({"name": "../x"}, "name must be a name"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(FeargenError, match=rf"^edited\.toml.*{re.escape(message)}"):
        edited("differential", changes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_the_same_protocol(tmp_path, encoding):
    text = TEXT.replace("Welcome.", "Bienvenue à l’étude.")
    path = tmp_path / "étude.toml"
    path.write_text(text, encoding=encoding, newline="\r\n")
    protocol = load_protocol(path)
    assert protocol == parse_protocol(text, "clean")
    assert parse_protocol(unicodedata.normalize("NFD", text), "mac").texts == protocol.texts
    assert protocol.texts.welcome.startswith("Bienvenue à l’étude.\n\n")


def test_no_break_spaces_count_as_spaces_except_in_texts(tmp_path):
    text = TEXT.replace("Welcome.", "C'est #1\u00a0!")
    pasted = text.replace(" = ", "\u00a0=\u00a0").replace("7.0, ", "7.0,\u00a0")
    (tmp_path / "mine.toml").write_text(pasted, encoding="utf-8")
    assert load_protocol(tmp_path / "mine.toml").model_dump() == parse_protocol(text, "clean").model_dump()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(range(256)), "not a text file"),
        (TEXT.replace("50.80", "50,80").encode(), "line 11"),
        (b"#" * 1_100_000, "over the limit"),
        (b'a = """' + b'\\"' * 400_000 + b"\\", "not valid TOML"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"", "is not a protocol"),
    ],
    ids=["binary", "decimal comma", "large", "unclosed", "nested", "empty"],
)
def test_an_unreadable_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(FeargenError, match=rf"mine\.toml.*{message}"):
        load_protocol(tmp_path / "mine.toml")


def test_the_fingerprint_follows_settings_and_not_layout_or_wording():
    original = load_protocol("differential")
    assert edited(original, {"generalization.break_s": 180.0}).fingerprint == original.fingerprint
    assert edited(original, {"generalization.break_s": 181}).fingerprint != original.fingerprint
    assert edited(original, {"scales.size.maximum": 150}).fingerprint != original.fingerprint
    reworded = edited(original, {"texts.rest": "Pauze", "scales.size.question": "Hoe groot?"})
    assert reworded.fingerprint == original.fingerprint
    assert reworded.wording != original.wording == edited(original, {"generalization.break_s": 181}).wording


SCALARS = st.integers(-2, 12) | st.floats() | st.booleans() | st.text(max_size=4) | st.dates()


@settings(max_examples=300)
@given(
    key=st.sampled_from(list(dotted_keys(tomllib.loads(TEXT)))),
    value=st.none() | SCALARS | st.lists(SCALARS, max_size=3) | st.just({}),
)
def test_any_edit_is_refused_plainly_or_can_be_run(key, value):
    try:
        protocol = edited(SHORT, {key: value})
    except FeargenError as error:
        assert str(error).startswith("edited.toml")
    else:
        assert protocol.name in exposure_sheet(protocol)
        assert all(make_schedule(protocol, 0, arm).trials for arm in protocol.arms)


@given(start=st.integers(0, len(TEXT)), length=st.integers(0, 200), typed=st.text(max_size=3))
def test_damaged_text_is_refused_plainly_or_kept_as_read(start, length, typed):
    text = TEXT[:start] + typed + TEXT[start + length :]
    try:
        assert parse_protocol(text, "damaged").text == text
    except FeargenError as error:
        assert str(error).startswith("damaged")
