"""exclusions.toml: the rules by which a study leaves people out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from feargen.errors import FeargenError, name_some
from feargen.ratings import is_constant, learning, mean_given
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, EXPECTANCY, PERCEIVED, PRACTICE, rating_column
from feargen.session_file import Outcome, Session, TrialStatus
from feargen.text_files import known_keys, read_toml, write_new

RULES = "exclusions.toml"
BY_NAME = "Listed by name"

# One person's sessions, in order. The rules judge them together.
type Person = Sequence[Session]
type Rule = tuple[str, Callable[[Person], bool]]


@dataclass(frozen=True)
class Rules:
    """The keys of the file, which its template explains."""

    __pydantic_config__: ClassVar[Any] = {"allow_inf_nan": False}

    unfinished: bool = False
    min_trials_completed: float | None = None
    min_shocks_sent: float | None = None
    max_missed_expectancy: float | None = None
    max_missed_size: float | None = None
    constant_ratings: bool = False
    min_learning: float | None = None
    participants: dict[str, str] = field(default_factory=dict)

    def in_order(self) -> list[Rule]:
        """Each rule in force: its words in the flow table, and whether a person meets it."""
        rules: list[Rule] = []
        if self.participants:
            rules.append((BY_NAME, lambda person: self.reason_for(person[0]) is not None))
        if self.unfinished:
            rules.append(("Did not finish", _is_unfinished))
        for key, (words, measure, is_past) in _SHARES.items():
            if (share := getattr(self, key)) is not None:
                rules.append(_threshold(words, 100 * share, measure, is_past))
        if self.constant_ratings:
            rules.append(("Gave the same expectancy throughout", _is_constant))
        if self.min_learning is not None:
            words = "Learned less than {:g} on the expectancy scale"
            rules.append(_threshold(words, self.min_learning, _learning, np.less))
        return rules

    def reason_for(self, session: Session) -> str | None:
        """The words with which this person is listed by name. They are private, and enter no result."""
        person = session.header.participant.lower()
        return next((reason for name, reason in self.participants.items() if name.lower() == person), None)


def write_rules(folder: Path | str) -> Path:
    """Put a file of exclusion rules in a study's folder, with every rule explained and turned off."""
    path = Path(folder) / RULES
    template = Path(__file__).with_name(RULES).read_text("utf-8")
    write_new(path, template, "Open it in a text editor to change it.")
    return path


def rules_path(folder: Path) -> Path | None:
    """Notepad adds .txt to a name, and Windows hides that."""
    found = [path for name in (RULES, f"{RULES}.txt") for path in folder.glob(name, case_sensitive=False)]
    if len(found) > 1:
        raise FeargenError(f"There is more than one file of exclusion rules: {name_some(found)}. Keep one.")
    return found[0] if found else None


def load_rules(folder: Path) -> Rules:
    path = rules_path(folder)
    if path is None:
        return Rules()
    from feargen.settings import validate  # pydantic is slow to import, and many studies have no rules.

    keys = vars(Rules())
    entries = known_keys(path, read_toml(path), keys)
    if isinstance(named := entries.get("participants"), dict) and (misplaced := named.keys() & keys):
        raise FeargenError(f"{path}, key {name_some(misplaced)}: move it above [participants].")
    rules = validate(Rules, entries, str(path))
    for key in (*_SHARES, "min_learning"):
        if isinstance(entries.get(key), bool):
            raise FeargenError(f"{path}, key {key}: give a number, or remove the line to turn the rule off.")
        if key in _SHARES and not 0 <= (getattr(rules, key) or 0) <= 1:
            raise FeargenError(f"{path}, key {key}: give a share from 0 to 1, such as 0.8 for 80%.")
    return rules


def _threshold(words: str, limit: float, measure: Callable[[Person], float], is_past: Any) -> Rule:
    # Rounded, so that exactly 7 of 100 is not past a limit of 0.07.
    return words.format(limit), lambda person: bool(is_past(round(measure(person), 9), round(limit, 9)))


def _is_unfinished(person: Person) -> bool:
    return bool(absent_sessions(person)) or not all(session.finished for session in person)


def _column(person: Person, name: str) -> np.ndarray:
    """Over all of a person's planned trials but those of practice."""
    return np.concatenate([session.trials[name][session.trials["phase"] != PRACTICE] for session in person])


def _percent_completed(person: Person) -> float:
    completed = _column(person, "status") == TrialStatus.COMPLETED
    return 100 * mean_given(np.concatenate([completed, np.zeros(_trials_of_absent_sessions(person))]))


def absent_sessions(person: Person) -> list[int]:
    present = {session.header.session for session in person}
    return [number for number in range(1, person[0].header.sessions + 1) if number not in present]


def _trials_of_absent_sessions(person: Person) -> int:
    if not (absent := absent_sessions(person)):
        return 0
    from feargen.protocols import parse_protocol  # Slow to import, and seldom needed.

    header = person[0].header
    protocol = parse_protocol(header.protocol_text, str(person[0].path))
    blocks = [block for number in absent for block in protocol.blocks(header.arm, number)]
    return sum(block.length for block in blocks if block.phase != PRACTICE)


def _percent_shocks_sent(person: Person) -> float:
    due = _column(person, "shock_planned") & (_column(person, "status") != TrialStatus.PENDING)
    return 100 * mean_given(_column(person, "shock_outcome")[due] == Outcome.SENT)


def _percent_missed(person: Person, column: str) -> float:
    asked = [column in map(rating_column, scales.split()) for scales in _column(person, "ratings").tolist()]
    done = np.array(asked, bool) & (_column(person, "status") == TrialStatus.COMPLETED)
    return 100 * mean_given(np.isnan(_column(person, column)[done]))


def _missed_expectancy(person: Person) -> float:
    return _percent_missed(person, EXPECTANCY)


def _missed_size(person: Person) -> float:
    return _percent_missed(person, PERCEIVED)


def _is_constant(person: Person) -> bool:
    return is_constant(_column(person, EXPECTANCY))


def _learning(person: Person) -> float:
    """In the first session that has an acquisition."""
    for session in person:
        acquisition = session.trials[session.trials["phase"] == ACQUISITION]
        if len(acquisition):
            plus, minus = (
                acquisition[EXPECTANCY][acquisition["role"] == role] for role in (CS_PLUS, CS_MINUS)
            )
            return learning(plus, minus, session.header.scale_min)
    return np.nan


# The rules that give a share, in order: their words, what they measure, and which side of it is left out.
_SHARES = {
    "min_trials_completed": ("Completed under {:.4g}% of trials", _percent_completed, np.less),
    "min_shocks_sent": ("Under {:.4g}% of shocks sent", _percent_shocks_sent, np.less),
    "max_missed_expectancy": ("Missed over {:.4g}% of expectancy ratings", _missed_expectancy, np.greater),
    "max_missed_size": ("Missed over {:.4g}% of size ratings", _missed_size, np.greater),
}
