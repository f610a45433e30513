"""The names that labs give their columns, labels and files. Only a draft guesses: reading never does."""

import re
from pathlib import Path

from feargen.analysis.tables.covariates import ID_NAMES
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import label_key, name_key
from feargen.records import PHASES

# For each of our columns, what it holds and the names that labs give it, most telling first.
USUAL_COLUMNS = {
    "participant": ("the ID", " ".join(ID_NAMES) + " vpnr ppnr subjid subjnr participantnr"),
    "session": ("the session or day", "session day visit"),
    "trial": ("the trial's number", "trial trialnr trialno trialnum trialnumber trials nr"),
    "phase": ("the phase", "phase stage part blocktype fase loop"),
    "role": (
        "CS+, CS- or test stimulus",
        "role cs cstype stimtype trialtype cue stimulus stim condition image",
    ),
    "physical": ("the stimulus's value, or its name", "physical size diameter morph orientation x value"),
    "perceived": ("the person's estimate of that value", "perceived estimate seen sizeestimate"),
    "expectancy": ("the rating", "expectancy usexpectancy expect rating response resp y"),
    "shock": (
        "whether the outcome was delivered",
        "shock us ucs reinforced reinforcement shocked shockgiven",
    ),
    "arm": ("the counterbalancing arm", "arm counterbalance counterbalancing cb"),
}
USUAL_PHASES = dict(
    zip(
        PHASES,
        ["hab|pre", "prac", "acq|cond|train|learn", "re-?acq", "gen|test", "ext", "rein", "rec"],
        strict=True,
    )
)
USUAL_ROLES = {"CS+": r"cs_?(\+|p|plus)(\.\w+)?", "CS-": r"cs_?(-|m|min|minus)(\.\w+)?"}
_UNIT = re.compile(r"\(.*\)$")  # As in "Diameter (mm)".
PSYCHOPY_ANSWER = re.compile(r".+\.(response|rating|keys)")


def guess_file_name(paths: list[Path], first: Sheet) -> str | None:
    """A pattern for the names, if they hold an ID or a phase that the files lack."""
    lacks = {ours: not guess_column(first, ours) for ours in ("participant", "phase")}
    words = [re.split(r"([_ ])", path.stem) for path in paths]
    parts = []
    for variants in map(set, zip(*words, strict=False)):
        prefix = min(variants)[: min(variants).rfind("-") + 1]
        tails = [word.removeprefix(prefix) for word in variants]
        if len(variants) == 1:
            parts.append(min(variants))
        elif all(re.match("|".join(USUAL_PHASES.values()), label_key(tail)) for tail in tails):
            parts.append(prefix + "{phase}" if lacks.pop("phase", False) else "*")
        else:
            parts.append("{participant}" if lacks.pop("participant", False) else "*")
    if len({len(own) for own in words}) > 1:
        parts += ["*"]
    return "".join(parts) if any("{" in part for part in parts) else None


def guess_column(sheet: Sheet, ours: str) -> list[str]:
    usual, names = [name_key(name) for name in USUAL_COLUMNS[ours][1].split()], sheet.others([])
    columns = [column for name in usual for column in names if name_key(_UNIT.sub("", column)) == name]
    if ours == "phase" and not columns:
        is_phase = re.compile("|".join(USUAL_PHASES.values())).match
        labels = {column: set(sheet.keys(column)) - {""} for column in names}
        columns = [c for c, own in labels.items() if len(own) > 1 and all(map(is_phase, own))]
    return [column for column in columns if not sheet.empty(column).all()][:1]
