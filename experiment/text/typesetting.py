"""Wrapping a text into its place, and drawing it as an image. Letters are set one by one, left to right."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from PIL import Image, ImageDraw

from feargen.experiment.text.fonts import Font, Fonts

# In units. A text that does not fit its place at this size is refused before the session.
SMALLEST = 1.7
_LINE, _BASELINE = 1.35, 1.02  # In letter sizes.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ufe00-\ufe0f\r]")
_UNSPACED = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_OPENERS = "（「『【〈《〔［“‘("
_CLOSERS = "、。，．！？：；）」』】〉》〕］”’・ー…々ぁぃぅぇぉっゃゅょァィゥェォッャュョ,.!?:;)%"
# Chinese and Japanese lines may end after any character, but not part it from its brackets or stops.
_WORD = re.compile(
    f"[{_OPENERS}]*(?:[{_UNSPACED}]|(?:(?![{_OPENERS}][{_UNSPACED}])[^ {_UNSPACED}])+)[{_CLOSERS}]* *| +"
)


@dataclass(frozen=True)
class Place:
    """The room for a text, and the size of its letters if they fit. All are in units."""

    width: float
    height: float
    size: float


def screen_unit(width_px: int, height_px: int) -> float:
    """Pixels in a unit, which is a hundredth of the height of all but the narrowest screens."""
    return min(height_px / 100, width_px / 125)


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


class Typesetter:
    def __init__(self, fonts: Fonts, unit_px: float) -> None:
        self._fonts, self._unit_px = fonts, unit_px
        self._images: dict[tuple[str, Place], Image.Image] = {}

    def fits(self, text: str, place: Place) -> bool:
        return self._fits(text, place, self._size_px(text, place))

    def shared(self, place: Place, texts: Iterable[str]) -> Place:
        """The place with the one size at which each of these texts fits it."""
        return replace(place, size=min(self._size_px(text, place) for text in texts) / self._unit_px)

    def image(self, text: str, place: Place) -> Image.Image:
        """Centred white lines on black, as wide as the longest. It is kept for the next time."""
        if (text, place) not in self._images:
            size_px = self._size_px(text, place)
            self._images[text, place] = self._drawn(self._lines(text, place, size_px), size_px)
        return self._images[text, place]

    def _size_px(self, text: str, place: Place) -> int:
        size_px = round(place.size * self._unit_px)
        while size_px > math.ceil(SMALLEST * self._unit_px) and not self._fits(text, place, size_px):
            size_px -= 1
        return size_px

    def _fits(self, text: str, place: Place, size_px: int) -> bool:
        lines = self._lines(text, place, size_px)
        return len(lines) * _LINE * size_px <= place.height * self._unit_px and all(
            self._width_px(line, size_px) <= place.width * self._unit_px for line in lines
        )

    def _lines(self, text: str, place: Place, size_px: int) -> list[str]:
        lines = []
        for paragraph in visible(text).split("\n"):
            line, width_px = "", 0.0
            for word in _WORD.findall(paragraph):
                if (
                    line
                    and width_px + self._width_px(word.rstrip(), size_px) > place.width * self._unit_px - 2
                ):
                    lines.append(line.strip())
                    line, width_px = "", 0.0
                line += word
                width_px += self._width_px(word, size_px)
            lines.append(line.strip())
        return lines

    def _drawn(self, lines: list[str], size_px: int) -> Image.Image:
        widths_px = [self._width_px(line, size_px) for line in lines]
        # Some letters reach beyond their width.
        width_px = math.ceil(max(widths_px)) + size_px // 2
        image = Image.new("L", (width_px, math.ceil(len(lines) * _LINE * size_px)))
        pen = ImageDraw.Draw(image)
        for number, (line, line_px) in enumerate(zip(lines, widths_px, strict=True)):
            x, y = (width_px - line_px) / 2, round((number * _LINE + _BASELINE) * size_px)
            for font, run in self._runs(line, size_px):
                pen.text((round(x), y), run, fill=255, font=font, anchor="ls")
                x += font.getlength(run)
        return image

    def _width_px(self, text: str, size_px: int) -> float:
        return sum(font.getlength(run) for font, run in self._runs(text, size_px))

    def _runs(self, text: str, size_px: int) -> Iterator[tuple[Font, str]]:
        """Stretches that one font draws."""
        for font, run in groupby(re.sub(r"\s", " ", text), lambda letter: self._fonts.sized(letter, size_px)):
            yield font, "".join(run)
