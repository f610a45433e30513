"""Whose recording this is. Its name says whose it should be, and its markers must agree."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, product

from feargen.analysis.physiology.alignment import Alignment, AlignmentError, align
from feargen.analysis.physiology.events import session_events
from feargen.analysis.physiology.recording import Marker, Recording
from feargen.errors import FeargenError, name_some
from feargen.session_file import Session

# Each search goes through the whole study. After this many in vain, blame the markers, not the names.
_MOST_VAIN_SEARCHES = 5

type Fits = dict[Session, Alignment]


class Study:
    """The sessions that a recording could belong to."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = sessions
        self.events = cache(session_events)
        self._vain_searches = 0

    def fits(
        self, recording: Recording, sources: Iterable[tuple[list[Marker], float]], owner: str | None
    ) -> Fits:
        """The sessions that the recording holds. `owner` is whom its name points to."""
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
        if self._vain_searches < _MOST_VAIN_SEARCHES:
            for source, other in product(tried, self.sessions):
                if other not in own and self._try([other], recording, *source)[0]:
                    raise _someone_elses(recording, other.header.participant, owner)
            self._vain_searches += 1
        whose = f"{owner}'s session: {reasons[0]}" if owner else "any session, and names no one person"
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
    """Of sessions that lay claim to the same markers, the one that explains them best keeps them."""
    best = {
        each: fit for each, fit in found.items() if not any(_beats(other, fit) for other in found.values())
    }
    people = sorted({session.header.participant for session in best})
    if owner is not None and owner not in people:
        raise _someone_elses(recording, people[0], owner)
    kept = {each: fit for each, fit in best.items() if owner in (None, each.header.participant)}
    if any(_overlap(*pair) for pair in combinations(kept.values(), 2)):
        raise FeargenError(
            f"{recording.path} fits {name_some(each.path.name for each in kept)} equally well. Put the right "
            "ID in its name, and keep only one copy of each session in the folder."
        )
    return kept


def _overlap(one: Alignment, other: Alignment) -> bool:
    return one.span_s[0] < other.span_s[1] and other.span_s[0] < one.span_s[1]


def _beats(one: Alignment, other: Alignment) -> bool:
    return _overlap(one, other) and (-len(one.breaks_s), one.matched) > (-len(other.breaks_s), other.matched)


def _someone_elses(recording: Recording, person: str, owner: str | None) -> FeargenError:
    return FeargenError(
        f"{recording.path} is not {owner}'s: its markers follow the session of {person}. If it is theirs, "
        f"move it into a subfolder called {person}."
    )
