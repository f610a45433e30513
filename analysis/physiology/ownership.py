"""Whose recording this is. Its name says whose it should be, and its markers must agree."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from feargen.analysis.physiology.alignment import Alignment, AlignmentError, align
from feargen.analysis.physiology.events import session_events
from feargen.analysis.physiology.recording import Marker, Recording
from feargen.errors import FeargenError, name_some
from feargen.session_file import Session

type Fits = dict[Session, Alignment]


class Study:
    """The sessions that a recording could belong to."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = sessions
        self.events = cache(session_events)

    def fits(
        self, recording: Recording, sources: Iterable[tuple[list[Marker], float]], owner: str | None
    ) -> Fits:
        """The sessions of one person that the recording holds. `owner` is whom its name points to."""
        own = [session for session in self.sessions if owner in (None, session.header.participant)]
        seeds = {session.header.seed for session in own}
        tried, reasons = [], []
        for source in sources:
            tried.append(source)
            found, why_not = self._try(own, recording, *source)
            reasons += why_not
            if found:
                # People who were run with one seed have the same trials, and differ only in their pauses.
                twins = [each for each in self.sessions if each.header.seed in seeds and each not in own]
                return _one_person(recording, found | self._try(twins, recording, *source)[0], owner)
        if not tried:
            raise FeargenError(
                f"{recording.path} has no markers, so it cannot be aligned. {' '.join(recording.notes)} "
                f"If some of its channels ({recording.names}) hold them, name those in scoring.toml."
            )
        for source in tried:
            with suppress(StopIteration):
                others = (each for each in self.sessions if each not in own)
                other = next(each for each in others if self._try([each], recording, *source)[0])
                raise _someone_elses(recording, other.header.participant, owner)
        whose = f"{owner}'s session: {reasons[0]}" if owner else "any session, and its name holds no ID"
        raise FeargenError(
            f"{recording.path} does not fit {whose}. {' '.join(recording.notes)} Check whose it is, and "
            "see its markers with: feargen recording FILE"
        )

    def _try(
        self, sessions: Sequence[Session], recording: Recording, markers: list[Marker], sample_s: float
    ) -> tuple[Fits, list[str]]:
        found, reasons = {}, []
        for session in sessions:
            try:
                found[session] = align(self.events(session), markers, sample_s, recording.breaks_s)
            except AlignmentError as error:
                reasons.append(str(error))
        return found, reasons


def _one_person(recording: Recording, found: Fits, owner: str | None) -> Fits:
    def merit(person: str) -> tuple[int, int]:
        theirs = [fit for session, fit in found.items() if session.header.participant == person]
        return -sum(len(fit.breaks_s) for fit in theirs), sum(fit.matched for fit in theirs)

    people = sorted({session.header.participant for session in found})
    best = [person for person in people if merit(person) == max(map(merit, people))]
    if owner is not None and owner not in best:
        raise _someone_elses(recording, best[0], owner)
    if owner is None and len(best) > 1:
        raise FeargenError(f"{recording.path} fits each of {name_some(best)}. Put the right ID in its name.")
    return {
        session: fit for session, fit in found.items() if session.header.participant == (owner or best[0])
    }


def _someone_elses(recording: Recording, person: str, owner: str | None) -> FeargenError:
    return FeargenError(
        f"{recording.path} is not {owner}'s: its markers follow the session of {person}. If it is theirs, "
        f"move it into a subfolder called {person}."
    )
