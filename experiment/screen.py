"""What the session engine asks of a screen: show a view, and report what people do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from feargen.stimuli import RatingScale


@dataclass(frozen=True)
class Fixation:
    """The cross between trials."""


@dataclass(frozen=True)
class Showing:
    """A stimulus, or without one the cross. Each answer on a `scale` moves its marker, and is `Rated`.

    An answer in the first `too_early_s` is reported too, but leaves no marker, since it is not meant.
    The rest is not drawn, and tells a simulated person what is being answered: the scale that `asks` names,
    in this `trial`, or in that row of the ratings that come `after_phase`.
    """

    stimulus: str
    scale: RatingScale | None
    trial: int
    asks: str
    too_early_s: float = 0.0
    after_phase: bool = False


@dataclass(frozen=True)
class Choice:
    """One way to answer a page. The operator presses its `key` (a pyglet name in lower case)."""

    name: str
    label: str
    key: str = "return"


def key_name(key: str) -> str:
    """As it stands on the keyboard."""
    return {"return": "Enter", "escape": "Esc"}.get(key, key.capitalize())


@dataclass(frozen=True)
class Prompt:
    """The participant's page. It stays until one of its buttons is `Chosen`.

    A `scale` takes the place of the text. Its answers are `Rated`, and the buttons work only after one.
    `topic` is not drawn: it names the question for a simulated person.
    """

    topic: str
    text: str
    choices: tuple[Choice, ...]
    scale: RatingScale | None = None


@dataclass(frozen=True)
class OperatorPage:
    """A page that is answered by keyboard, while the participant reads `aside` or else is asked to wait.

    The keys of its `choices` are reported as `Chosen`. A page without any has a field, which starts empty:
    each change is reported as `Typing`, and Enter as `Typed`. `expected` is what a simulated operator types.
    Unless `can_stop`, Escape does nothing. The console adds `status`, since the terminal may be hidden.
    """

    topic: str
    text: str
    choices: tuple[Choice, ...] = ()
    expected: str = ""
    aside: str = ""
    can_stop: bool = True
    status: str = ""

    @property
    def keys(self) -> tuple[Choice, ...]:
        """Every key that does something here."""
        stop = (Choice("stop", "Stop the session", "escape"),) if self.can_stop else ()
        return (*(self.choices or [Choice("confirm", "Confirm")]), *stop)


@dataclass(frozen=True)
class Break:
    """Text above a countdown to `ends_s` on the session's clock."""

    text: str
    ends_s: float


type View = Fixation | Showing | Prompt | OperatorPage | Break


@dataclass(frozen=True)
class Rated:
    value: float
    time_s: float


@dataclass(frozen=True)
class Chosen:
    name: str
    time_s: float


@dataclass(frozen=True)
class Typed:
    text: str
    time_s: float


@dataclass(frozen=True)
class Halt:
    """In any view: Escape or closing the window is "stop", and P is "pause"."""

    kind: Literal["stop", "pause"]
    time_s: float


@dataclass(frozen=True)
class Typing:
    text: str
    time_s: float


@dataclass(frozen=True)
class Keyboard:
    """Another window has taken the keyboard, or has given it back."""

    is_ours: bool
    time_s: float


type Input = Rated | Chosen | Typed | Halt | Typing | Keyboard


class Screen(Protocol):
    """A display with its mouse and keyboard. All times are on the `Clock` that the engine is given."""

    @property
    def lead_s(self) -> float:
        """How long before a wanted flip to call `show`: half a frame, or 0 without vertical sync."""

    @property
    def dropped_frames(self) -> int:
        """Frames dropped so far while a stimulus was shown."""

    def show(self, view: View) -> float:
        """Draw the view and return the time of its flip at once: the shock trigger follows this call.

        Nothing of the previous view stays (marker, typed text), but inputs not yet collected do.
        """

    def wait(self, until_s: float) -> Input | None:
        """Keep the view alive, and return the oldest input not yet collected, or None.

        It may return None early, and a real screen does so about once a frame so that signals are noticed.
        It never blocks past `until_s` (which may be infinite), so it starts no flip that would end later.
        With a time in the past it only collects input, without drawing.
        It raises `FeargenError` if the window is gone.
        """

    def close(self) -> None: ...
