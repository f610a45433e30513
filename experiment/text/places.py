"""Where each of the participant's texts stands. The window and the preflight both go by this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from feargen.experiment.text.typesetting import Place

if TYPE_CHECKING:
    from feargen.protocols import Protocol
    from feargen.stimuli import RatingScale

PAGE = Place(100, 66, 3.4)
HALF_PAGE = Place(100, 40, 3.4)  # Above a scale or a countdown.
BUTTON = Place(26, 8, 2.6)
QUESTION = Place(120, 5.2, 3)  # Between a circle and its scale.
TICK = Place(16, 4, 2.3)

_BUTTONS = ("ready", "stronger", "keep", "weaker", "stop", "proceed")


@dataclass(frozen=True)
class Text:
    """`key` is its name in the protocol."""

    key: str
    words: str
    place: Place


def participant_texts(protocol: Protocol) -> Iterator[Text]:
    for name, words in protocol.texts:
        place = BUTTON if name in _BUTTONS else HALF_PAGE if name == "rest" else PAGE
        yield Text(f"texts.{name}", words, place)
    for number, phase in enumerate(protocol.phases, start=1):
        for name in ("instructions", "rate_after_instructions"):
            key = f"texts.{phase.kind}" if protocol.is_upgraded else f"{name} of phase {number}"
            yield Text(key, getattr(phase, name), PAGE)
    for name, settings in protocol.scales.items():
        key, scale = f"scales.{name}", settings.line
        place = QUESTION if name in scales_below_stimuli(protocol) else HALF_PAGE
        yield Text(f"{key}.question", scale.question, place)
        for label in ("minimum_label", "middle_label", "maximum_label"):
            yield Text(f"{key}.{label}", getattr(scale, label), anchor_place(scale))
        yield Text(f"{key}.unit", max((with_unit(tick, scale) for tick in scale.ticks()), key=len), TICK)


def scales_below_stimuli(protocol: Protocol) -> set[str]:
    """The scales of trials, and those that follow a phase."""
    return {*protocol.rating_windows, *(name for phase in protocol.phases for name in phase.rate_after)}


def anchor_place(scale: RatingScale) -> Place:
    return Place(38 if scale.middle_label else 56, 5, 2.3)


def with_unit(value: int, scale: RatingScale) -> str:
    return f"{value} {scale.unit}".strip()
