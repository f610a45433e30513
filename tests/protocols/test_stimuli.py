import io

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from feargen.errors import FeargenError
from feargen.protocols import describe, make_schedule
from feargen.stimuli import RatingScale, kinds
from feargen.stimuli.dimension import difference
from feargen.stimuli.kinds import Canvas
from feargen.stimuli.kinds.image import ImageFile
from feargen.stimuli.pictures import fitted_pictures
from feargen.stimuli.sounds import SoundFile
from tests.protocols.editing import edited

BAR = """
from typing import ClassVar
from PIL import Image
from feargen.stimuli.kinds import Stimulus

class Bar(Stimulus):
    noun: ClassVar[str] = "bar"
    bar: float

    def picture(self, canvas):
        return Image.new("RGBA", (round(self.bar * canvas.px_per_mm), 10), canvas.foreground)

KIND = Bar
"""


@pytest.mark.parametrize(("minimum", "maximum"), [(0, 200), (1, 10), (-50, 50), (0, 1), (1, 100), (0, 13)])
def test_every_value_has_its_place_and_clicks_past_the_ends_count(minimum, maximum):
    scale = RatingScale(minimum, maximum, "", "", "")
    for value in range(minimum, maximum + 1):
        assert {scale.value_at(scale.fraction_of(value + miss)) for miss in (-0.49, 0, 0.49)} == {value}
    assert (scale.value_at(-0.2), scale.value_at(1.2)) == (minimum, maximum)
    assert (scale.ticks()[0], scale.ticks()[-1]) == (minimum, maximum)


def test_keys_give_their_values_and_arrows_move_the_marker():
    risk = RatingScale(1, 3, "", "", "", keys=("j", "k", "l"))
    assert [risk.value_after(key, 1) for key in "jkl1"] == [1, 2, 3, None]
    ten, percent = (RatingScale(*ends, "", "", "", keys="arrows") for ends in ((1, 10), (0, 100)))
    assert [ten.value_after(key, None) for key in ("left", "right", "1")] == [5, 6, None]
    assert [percent.value_after("right", marked) for marked in (None, 50, 100)] == [50, 55, 100]


def test_distance_on_a_circle_goes_the_shorter_way():
    assert difference([350, 10, 190, 200], 10, 360).tolist() == [-20, 0, 180, -170]
    assert difference([10, 190], [190, 10], 360).tolist() == [180, 180]
    assert difference([350, 350], 10, [np.nan, 360]).tolist() == [340, -20]
    assert difference(350, 10) == 340


def test_a_new_kind_of_stimulus_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "bar.py").write_text(BAR, encoding="utf-8")
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    bars = {f"S{number}": {"bar": 10.0 * number, "value": number} for number in range(1, 7)}
    protocol = edited("extinction", {"stimuli": bars, "dimension": {"name": "length"}})
    assert {trial.value for trial in make_schedule(protocol, 1, "large").trials if trial.shock} == {6}
    assert "bars that differed in length" in describe(protocol)
    pictures = fitted_pictures(protocol.stimuli, Canvas(2, (255, 255, 255), 1, {}), 800, 600)
    assert pictures["S3"].size == (60, 10)


def saved(image, **options):
    buffer = io.BytesIO()
    image.save(buffer, **{"format": "PNG"} | options)
    return buffer.getvalue()


def test_images_are_reduced_alike_and_never_if_their_size_is_given():
    files = {"big": saved(Image.new("RGB", (1920, 1080))), "small": saved(Image.new("L", (400, 200)))}
    canvas = Canvas(4, (0, 0, 0), 1, files)
    stimuli = {name: ImageFile(image=name, value=1) for name in files}
    stimuli["sized"] = ImageFile(image="small", value=1, width_mm=50)

    def sizes(*room_px):
        return {name: picture.size for name, picture in fitted_pictures(stimuli, canvas, *room_px).items()}

    assert sizes(1920, 1080) == {"big": (1920, 1080), "small": (400, 200), "sized": (200, 100)}
    assert sizes(1920, 540) == {"big": (960, 540), "small": (200, 100), "sized": (200, 100)}
    with pytest.raises(FeargenError, match="sized, needs 50 × 25 mm"):
        sizes(1920, 90)


def test_a_photo_is_shown_the_right_way_up():
    turned = Image.Exif()
    turned[0x0112] = 6
    canvas = Canvas(4, (0, 0, 0), 1, {"photo": saved(Image.new("RGB", (40, 20)), format="JPEG", exif=turned)})
    assert ImageFile(image="photo", value=1).picture(canvas).size == (20, 40)


@pytest.mark.parametrize(
    ("kind", "middle", "reach"), [(np.uint8, 128, 20), (np.int16, 0, 900), (np.float32, 0, 1)]
)
def test_a_sound_has_its_pitch_and_the_same_peak_at_any_rate(kind, middle, reach):
    buffer = io.BytesIO()
    tone = middle + reach * np.sin(2 * np.pi * 440 * np.arange(22_050) / 22_050)
    wavfile.write(buffer, 22_050, tone.astype(kind))
    samples = SoundFile(buffer.getvalue()).samples(48_000)
    assert samples.shape == (48_000, 1)
    assert np.abs(samples).max() == pytest.approx(0.7)
    assert np.abs(np.fft.rfft(samples[:, 0])).argmax() == 440
