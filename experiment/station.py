"""The things that a running session works with, and the steps that its parts share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from feargen.experiment.console import Console, Stopped
from feargen.experiment.dial import Dial
from feargen.experiment.progress import progress
from feargen.experiment.screen import Choice, OperatorPage, Prompt
from feargen.hardware.health import Loss
from feargen.hardware.lines import Delivery
from feargen.hardware.rig import Rig
from feargen.protocols import Protocol
from feargen.session_file import Ending, Outcome, SessionLog
from feargen.stimuli import RatingScale


@dataclass
class Station:
    protocol: Protocol
    console: Console
    rig: Rig
    log: SessionLog
    dial: Dial = field(default_factory=lambda: Dial("none"))
    has_started: bool = False
    _lost: list[Loss] = field(default_factory=list)

    @cached_property
    def scales(self) -> dict[str, RatingScale]:
        return {name: scale.line for name, scale in self.protocol.scales.items()}

    @cached_property
    def uses_stimulator(self) -> bool:
        return self.protocol.uses_stimulator(self.log.header.session)

    @property
    def pulses_in_a_shock(self) -> int:
        return self.protocol.shock.pulses if self.protocol.outcome == "shock" else 0

    @property
    def ceiling_ma(self) -> float:
        return self.dial.settable(self.rig.settings.stimulator.ceiling_ma)

    def shock(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        def wait_for_next_pulse(time_s: float) -> None:
            wait_until(time_s)
            self.log.require_file()

        self.log.require_file()
        self.rig.stimulator.shock(
            delivery,
            due_s,
            pulses=self.protocol.shock.pulses,
            period_s=self.protocol.shock.pulse_period_ms / 1000,
            marker=self.rig.settings.markers.shock,
            wait_until=wait_for_next_pulse,
        )
        if delivery.pulses:
            self.rig.announce("shock", delivery.time_s)

    def sound(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        self.log.require_file()
        self.rig.sound.play(delivery, due_s, wait_until)
        if delivery.pulses:
            self.rig.announce("shock", delivery.time_s)

    def shock_record(self, delivery: Delivery) -> dict[str, object]:
        # After a pulse that is known to have gone out, only the one that failed is in doubt.
        unknown = 1 if delivery.pulses else self.pulses_in_a_shock
        # Pulses are edges on the shock line, so a sound has none.
        on_the_line = self.protocol.outcome == "shock"
        return {
            "shock_outcome": outcome(delivery),
            "shock_time_s": delivery.time_s,
            "pulses_sent": delivery.pulses if on_the_line else 0,
            "pulses_unknown": unknown if on_the_line and delivery.in_doubt else 0,
        }

    def set_dial(self, most_ma: float, reason: str = "") -> float:
        """The level that the operator sets, which is this or lower."""
        level_ma = self.dial.enter(self.console, min(most_ma, self.ceiling_ma), reason)
        self.rig.stimulator.level_ma = level_ma
        self.show_progress()
        return level_ma

    def has_lost_a_device(self) -> bool:
        """Look at the file and the devices, and record any loss. Only sound and recorder can come back."""
        self.log.require_file()
        known, self._lost = self._lost, self.rig.check()
        for loss in self._lost:
            if loss not in known:
                self.note("lost", detail=loss.device)
        return bool(self._lost)

    def wait_for_devices(self, *, at_start: bool = False) -> None:
        """Show the remedy for each lost device until all are there."""
        missing = self.rig.reconnect() if at_start else self._lost
        while missing:
            self.show_progress()
            text = "\n\n".join(f"{loss.fault} {loss.remedy}" for loss in missing)
            text += "\n\nNo trial runs until then."
            self.console.ask(OperatorPage("device_lost", text, (Choice("check", "Check again", "c"),)))
            missing = self.rig.reconnect()
        mended, self._lost = self._lost, []
        for loss in mended:
            self.note("back", detail=loss.device)

    def ask_to_go_on(self) -> None:
        texts = self.protocol.texts
        choices = (Choice("proceed", texts.proceed), Choice("stop", texts.stop))
        if self.console.ask(Prompt("go_on", texts.resume_question, choices)) != "proceed":
            raise Stopped(Ending.DECLINED, "the participant chose not to go on")

    def note(self, kind: str, **values: object) -> None:
        self.log.add_event(kind, self.console.clock.now(), **values)
        self.show_progress()

    def show_progress(self) -> None:
        """This takes about a millisecond, so it is not for use while a stimulus is shown."""
        if operator := self.console.operator:
            operator.show_status(
                progress(self.log.so_far(), self.protocol, self.rig, self.console.clock.speed)
            )


def outcome(delivery: Delivery) -> Outcome:
    if delivery.pulses:
        return Outcome.SENT
    return Outcome.UNKNOWN if delivery.in_doubt else Outcome.NOT_SENT
