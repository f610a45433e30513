"""Finding, before a session, every text that the participant could not read."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from feargen.errors import FeargenError, name_some
from feargen.experiment.text.fonts import Fonts
from feargen.experiment.text.places import Text, participant_texts
from feargen.experiment.text.typesetting import Typesetter, screen_unit, visible
from feargen.hardware.rig_file import RigSettings
from feargen.protocols import Protocol

# Scripts without capitals whose letters keep their shape and order, by the start of their Unicode names.
_SET_SINGLY = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH",
    "BOPOMOFO",
    "HANGUL SYLLABLE",
    "HANGUL LETTER",
    "ETHIOPIC",
    "GEORGIAN",
    "CANADIAN",
    "LATIN",
    "FEMININE",
    "MASCULINE",
)
_RIGHT_TO_LEFT = ("R", "AL", "AN")
_OTHER_SCRIPT = (
    "it draws Latin, Greek, Cyrillic, Chinese, Japanese, Korean and other scripts of separate letters. "
    "Write the text in one of those"
)
_FONT = "Install one that has, or name its file in the rig file: [text] fonts"


def fonts_for(protocol: Protocol, own: Sequence[str]) -> Fonts:
    return Fonts(own, "".join(text.words for text in participant_texts(protocol)))


def text_faults(rig: RigSettings, protocol: Protocol) -> list[tuple[str, str]]:
    """Each fault with its remedy. Texts that share a fault are named together."""
    try:
        fonts = fonts_for(protocol, rig.lettering.fonts)
    except FeargenError as error:
        return [(str(error), "Give the path of a .ttf, .otf or .ttc file.")]
    size_px = (rig.screen.width_px, rig.screen.height_px) if rig.screen else (1280, 800)
    typesetter = Typesetter(fonts, screen_unit(*size_px))
    found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for text in participant_texts(protocol):
        if fault := _fault(text, fonts, typesetter):
            kind, remedy, example = fault
            found[kind, remedy][text.key] = example
    return [
        (f"{kind}: {name_some(keys, 4)}{next(iter(keys.values()))}", f"{remedy}.")
        for (kind, remedy), keys in found.items()
    ]


def _fault(text: Text, fonts: Fonts, typesetter: Typesetter) -> tuple[str, str, str] | None:
    """What is wrong, the remedy, and a character that shows it."""
    for character in dict.fromkeys("".join(visible(text.words).split())):
        name = unicodedata.name(character, "")
        example = f" (for example U+{ord(character):04X} {name.lower()})"
        category = unicodedata.category(character)
        if unicodedata.bidirectional(character) in _RIGHT_TO_LEFT:
            return (
                "These texts run from right to left",
                f"feargen would reverse them: {_OTHER_SCRIPT}",
                example,
            )
        if category[0] == "M" or (category == "Lo" and not name.startswith(_SET_SINGLY)):
            kind = "These texts have letters that join, or marks that combine"
            return kind, f"feargen would misplace them: {_OTHER_SCRIPT}", example
        if category in ("Cc", "Cf"):
            return "These texts hold an invisible control character", "Type them anew", example
        if fonts.drawing(character) is None:
            return "No font that feargen found has the characters of these texts", _FONT, example
    if not typesetter.fits(text.words, text.place):
        return "These texts are too long to be read in their place", "Shorten them in the protocol", ""
    return None
