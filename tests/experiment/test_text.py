import shutil

import numpy as np
import pytest

from feargen.experiment.preflight import find_problems
from feargen.experiment.text import fonts as font_files
from feargen.experiment.text.fonts import Fonts
from feargen.experiment.text.places import PAGE
from feargen.experiment.text.typesetting import Place, Typesetter
from feargen.protocols import load_protocol
from tests.hardware.emulators import make_rig
from tests.protocols.editing import SHORT, edited

CHINESE = "欢迎参加本实验。您将看到一些圆圈，听到短促而响亮的噪音（约50毫秒），并感到短暂的电击。"
JAPANESE = "これから円が表示されます。「電気刺激」がくると思うかどうか、ちょっと考えてください。"


@pytest.fixture
def east_asian():
    if Fonts().drawing("圆") is None:
        pytest.skip("no Chinese or Japanese font is installed (fonts-noto-cjk)")


def refusals(changes, **rig):
    protocol = edited(SHORT, changes)
    return [str(problem) for problem in find_problems(make_rig("mock", **rig), protocol) if problem.blocking]


@pytest.mark.parametrize(
    ("key", "text", "fault"),
    [
        ("texts.stop", "עצור", "right to left"),
        ("texts.welcome", "مرحبا", "right to left"),
        ("texts.practice", "नमस्ते", "letters that join"),
        ("scales.pain.minimum_label", "งง", "letters that join"),
        ("texts.goodbye", "Thanks \ue9f0", r"No font"),
        ("texts.ready", "Go\u202eon", "invisible"),
        ("texts.keep", "W" * 40, "too long"),
        ("texts.welcome", "line\n" * 40, "too long"),
    ],
)
def test_a_text_that_would_be_drawn_wrongly_is_refused_by_its_key(key, text, fault):
    (refusal,) = refusals({key: text})
    assert fault in refusal and key in refusal


def test_european_texts_with_what_word_processors_leave_in_them_pass():
    text = "Größe\u00a0: про\u00adба, μέγεθος — e\u0301\t“1.º” µA\u200b\r\n" * 12
    assert refusals({"texts.welcome": text, "scales.size.maximum_label": "so very, very wide " * 5}) == []


@pytest.mark.parametrize("name", ["simple", "differential", "rings", "extinction"])
def test_the_built_in_texts_fit_a_small_screen(name):
    rig = make_rig("mock", screen={"width_px": 1024, "height_px": 600})
    assert not [problem for problem in find_problems(rig, load_protocol(name)) if "texts" in problem.fault]


@pytest.mark.linux
@pytest.mark.parametrize("text", [CHINESE, JAPANESE])
def test_chinese_and_japanese_wrap_without_spaces_and_keep_stops_with_their_words(east_asian, text):
    assert refusals({"texts.welcome": text * 8, "texts.stop": text[:2]}) == []
    typesetter = Typesetter(Fonts(sample=text), 8)
    for width in range(20, 60):
        lines = typesetter._lines(text, Place(width, 66, 3), 24)
        assert "".join(lines) == text and len(lines) > 1
        assert not [line for line in lines if line[0] in "。，、）」ょっ" or line[-1] in "（「"]
    assert len({typesetter.image(character, PAGE).tobytes() for character in text}) == len(set(text))


@pytest.mark.linux
def test_a_shared_character_takes_the_form_of_the_protocol_s_language(east_asian):
    forms = [
        Typesetter(Fonts(sample=text), 8).image("骨", PAGE) for text in (CHINESE, JAPANESE, "歡迎參加實驗")
    ]
    assert len({np.asarray(form).tobytes() for form in forms}) == 3


@pytest.mark.linux
def test_without_a_system_font_the_rig_file_can_name_one(east_asian, monkeypatch, tmp_path):
    own = shutil.copy(Fonts().drawing("圆").path, tmp_path / "own.ttc")
    monkeypatch.setattr(font_files, "_EAST_ASIAN", {})
    (refusal,) = refusals({"texts.stop": "停止"})
    assert "texts.stop" in refusal and "[text] fonts" in refusal
    assert refusals({"texts.stop": "停止"}, text={"fonts": [str(own)]}) == []


def test_a_font_that_the_rig_file_names_must_be_there():
    (refusal,) = refusals({}, text={"fonts": ["absent.ttf"]})
    assert "text.fonts names absent.ttf" in refusal
