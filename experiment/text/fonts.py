"""Which font file draws each character. Fonts are found by file name, which needs no index of the system."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from PIL import ImageFont

from feargen.errors import FeargenError

type Font = ImageFont.FreeTypeFont

# Each list has the fonts of Windows, then Linux, then macOS.
_WESTERN = ("segoeui.ttf", "NotoSans-Regular.ttf", "DejaVuSans.ttf", "HelveticaNeue.ttc")
_NOTO_CJK = ("NotoSansCJK-Regular.ttc", "NotoSansCJK-VF.ttc")
# These languages share characters, and each draws many of them in its own way.
_EAST_ASIAN = {
    "SC": ("msyh.ttc", "simsun.ttc", *_NOTO_CJK, "wqy-microhei.ttc", "Hiragino Sans GB.ttc"),
    "TC": ("msjh.ttc", "mingliu.ttc", *_NOTO_CJK, "wqy-microhei.ttc", "STHeiti Light.ttc"),
    "JP": ("YuGothM.ttc", "meiryo.ttc", "msgothic.ttc", *_NOTO_CJK, "ipagp.ttf", "ヒラギノ角ゴシック W3.ttc"),
    "KR": ("malgun.ttf", *_NOTO_CJK, "NanumGothic.ttf", "AppleSDGothicNeo.ttc"),
}
_NO_CHARACTER = "\uffff"


class Fonts:
    """The rig's `own` fonts, then the system's. The wording in `sample` tells the language."""

    def __init__(self, own: Sequence[str] = (), sample: str = "") -> None:
        self._language = _language(sample)
        if absent := [name for name in own if _open(name, self._language) is None]:
            raise FeargenError(f"text.fonts names {absent[0]}, which is absent or is not a font file")
        others = [name for names in _EAST_ASIAN.values() for name in names]
        self._names = [*own, *_EAST_ASIAN.get(self._language, ()), *_WESTERN, _bundled(), *others]
        self._chosen: dict[str, Font | None] = {}

    def drawing(self, character: str) -> Font | None:
        """The first font that has this character."""
        if character not in self._chosen:
            having = (font for font in self._available() if character == " " or _has(font, character))
            self._chosen[character] = next(having, None)
        return self._chosen[character]

    def sized(self, character: str, size_px: int) -> Font:
        """As `drawing`, or a font that draws an empty box."""
        return _sized(self.drawing(character) or next(self._available()), size_px)

    def _available(self) -> Iterator[Font]:
        return filter(None, (_open(name, self._language) for name in self._names))


def _language(sample: str) -> str:
    """A key of `_EAST_ASIAN`, or nothing."""
    if re.search("[ぁ-ゖァ-ヺ]", sample):
        return "JP"
    if re.search("[가-힣]", sample):
        return "KR"
    han = "".join(re.findall("[一-鿿]", sample))
    if not han:
        return ""
    simplified, traditional = (len(han.encode(standard, "ignore")) for standard in ("gb2312", "big5"))
    return "TC" if traditional > simplified else "SC"


def _bundled() -> str:
    """Matplotlib brings a font with Latin, Greek and Cyrillic letters, so there is always one."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


@cache
def _open(name: str, language: str) -> Font | None:
    try:
        # The basic layout is the same on every computer. The other needs a library that Windows lacks.
        font = ImageFont.truetype(name, 24, layout_engine=ImageFont.Layout.BASIC)
    except (OSError, ValueError):
        return None
    if language and "CJK JP" in (font.getname()[0] or "") and str(font.path).endswith(".ttc"):
        # A Noto collection holds one face for each language.
        return font.font_variant(index=("JP", "KR", "SC", "TC").index(language))
    return font


@cache
def _sized(font: Font, size_px: int) -> Font:
    return font.font_variant(size=size_px)


def _has(font: Font, character: str) -> bool:
    """A font draws the same box for all that it lacks."""
    return _picture(font, character) != _picture(font, _NO_CHARACTER)


@cache
def _picture(font: Font, character: str) -> bytes:
    return bytes(font.getmask(character))
