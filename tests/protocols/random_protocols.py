"""Random valid protocols that use every feature, for property tests."""

import tomllib

import tomlkit
from hypothesis import assume
from hypothesis import strategies as st

from feargen.errors import FeargenError
from feargen.protocols import load_protocol, parse_protocol
from feargen.records import PHASES, REINFORCED_PHASES
from tests.protocols.editing import GRATINGS

BASE = load_protocol("extinction").text
SOUND = {"screech.wav": (GRATINGS.parent / "screech.wav").read_bytes()}
FIRST = {"cs_plus": "A1", "cs_minus": "A6", "test": ["A2"], "classes": {"near": ["A3", "A4", "A5"]}}
SECOND = {"cs_plus": "B2", "test": ["B1"]}
FEW = st.integers(0, 3)


@st.composite
def counts(draw, kind):
    keys = ("cs_plus", "cs_minus", "each_test_stimulus", "each_class", "blank", "probes_alone")
    block = {key: draw(FEW) for key in keys}
    block["cs_plus"] += not any(block.values())
    least = sum(block.values()) - block["probes_alone"]
    block["probes"] = draw(st.integers(0, least))
    block["rated"] = draw(st.sampled_from(["all", "unprobed"]) | st.integers(0, least))
    if kind in REINFORCED_PHASES:
        block["reinforced"] = draw(st.integers(0, block["cs_plus"]))
    return block


@st.composite
def phases(draw, session):
    kind = draw(st.sampled_from(PHASES))
    phase = {"kind": kind, "session": session, "blocks": draw(st.integers(1, 2)), **draw(counts(kind))}
    phase["break_s"], phase["break_before_s"] = draw(FEW), draw(FEW)
    phase["ratings"] = draw(st.sampled_from([[], ["expectancy"], ["expectancy", "size", "fear"]]))
    if phase["cs_plus"]:
        phase["rate_after"] = draw(st.sampled_from([[], ["valence", "fear"]]))
    if kind == "reinstatement":
        phase["unsignalled"] = draw(FEW)
    if kind == "generalization" and draw(st.booleans()):
        phase["reacquisition"] = draw(counts(kind))
    return phase


@st.composite
def protocols(draw):
    settings = tomllib.loads(BASE)
    settings["stimuli"] = {f"A{n}": 40 + 5 * n for n in range(1, 7)} | {"B1": 90, "B2": 100}
    settings["arm"] = {"only": draw(st.sampled_from([FIRST, {"pair": {"first": FIRST, "second": SECOND}}]))}
    sessions = draw(st.sampled_from([[1], [1, 1, 1], [1, 1, 2], [[1, 2], 2]]))
    settings["phase"] = [draw(phases(session)) for session in sessions]
    settings["sessions"] = {
        "learning": draw(st.sampled_from(["continues", "afresh"])),
        "level": draw(st.sampled_from(["confirm", "calibrate"])),
    }
    settings["order"]["most_in_a_row"] = draw(st.integers(2, 4))
    scales = settings["scales"]
    scales["size"] = scales["valence"] | {"maximum": 200, "during_s": [0, 2]}
    scales["expectancy"]["during_s"], scales["fear"]["during_s"] = [2, 5], [6, 7.5]
    if with_sound := draw(st.booleans()):
        del settings["shock"], settings["calibration"]
        settings["sound"] = {"file": "screech.wav", "level_db": 90}
    try:
        return parse_protocol(tomlkit.dumps(settings), "random.toml", SOUND if with_sound else {})
    except FeargenError as error:
        assume("cannot be ordered" not in str(error))
        raise
