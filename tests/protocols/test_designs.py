"""Format 2: phases, pairs, classes, ratings and sessions."""

import re
import tomllib
from collections import Counter
from itertools import groupby, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from feargen.errors import FeargenError
from feargen.protocols import copy_protocol, describe, exposure, exposure_sheet, load_protocol, make_schedule
from tests.protocols.editing import GRATINGS, edited
from tests.protocols.random_protocols import protocols


@settings(max_examples=80)
@given(protocol=protocols(), seed=st.integers())
def test_any_protocol_has_exact_counts_and_no_shock_outside_the_rules(protocol, seed):
    written = tomllib.loads(protocol.text)
    arm = written["arm"]["only"]
    pairs = arm.get("pair", {"": arm})
    for session in protocol.session_numbers:
        schedule = make_schedule(protocol, seed, "only", session)
        assert schedule == make_schedule(protocol, seed, "only", session)
        blocks = [list(trials) for _, trials in groupby(schedule.trials, lambda trial: trial.block)]
        wanted = []
        for phase in written["phase"]:
            if session in (phase["session"] if isinstance(phase["session"], list) else [phase["session"]]):
                opening = (
                    [("reacquisition", phase["reacquisition"], phase)] if "reacquisition" in phase else []
                )
                own = [(phase["kind"], phase, phase)]
                wanted += own + (opening + own) * (phase["blocks"] - 1)
        for trials, (kind, counts, phase) in zip(blocks, wanted, strict=True):
            assert {trial.phase for trial in trials} == {kind}
            check_block(trials, counts, phase, pairs, written["order"]["most_in_a_row"])
        check_totals(protocol, schedule)
        members = Counter(trial.stimulus for trial in schedule.trials if trial.stimulus_class)
        assert max(members[name] for name in ("A3", "A4", "A5")) <= 1 + min(
            members[f"A{n}"] for n in (3, 4, 5)
        )
    assert protocol.name in exposure_sheet(protocol)
    assert describe(protocol).endswith(".")


def check_block(trials, counts, phase, pairs, most_in_a_row):
    unsignalled = phase.get("unsignalled", 0)
    assert all(trial.shock and not trial.stimulus and trial.probe_s is None for trial in trials[:unsignalled])
    trials = trials[unsignalled:]
    shown, shocked = Counter({"": counts["blank"] + counts["probes_alone"]}), Counter()
    for pair in pairs.values():
        shown.update({pair["cs_plus"]: counts["cs_plus"]})
        shown.update({pair["cs_minus"]: counts["cs_minus"]} if "cs_minus" in pair else {})
        shown.update(dict.fromkeys(pair["test"], counts["each_test_stimulus"]))
        shown.update(dict.fromkeys(pair.get("classes", ()), counts["each_class"]))
        shocked[pair["cs_plus"]] = counts.get("reinforced", 0)
    names = [trial.stimulus_class or trial.stimulus for trial in trials]
    assert Counter(names) == shown
    assert Counter(trial.stimulus for trial in trials if trial.shock) == shocked
    if len(set(names)) > 1:
        assert all(len(list(run)) <= most_in_a_row for name, run in groupby(names) if name)
    assert sum(trial.probe_s is not None for trial in trials) == counts["probes"] + counts["probes_alone"]
    open_trials = len(trials) - counts["probes_alone"]
    rated = {"all": open_trials, "unprobed": open_trials - counts["probes"]}.get(
        counts["rated"], counts["rated"]
    )
    assert sum(bool(trial.ratings) for trial in trials) == (rated if phase["ratings"] else 0)
    assert not any("size" in trial.ratings for trial in trials if not trial.stimulus)
    assert counts["rated"] != "unprobed" or not any(trial.ratings and trial.probe_s for trial in trials)


def check_totals(protocol, schedule):
    totals, trials = exposure(protocol, schedule.session), schedule.trials
    assert totals.trials == len(trials)
    assert totals.shocks + totals.sounds == sum(trial.shock for trial in trials)
    assert totals.unsignalled == sum(trial.shock and not trial.stimulus for trial in trials)
    assert totals.probes == sum(trial.probe_s is not None for trial in trials)
    assert totals.shortest_s <= sum(8 + t.interval_s + t.break_before_s for t in trials) <= totals.longest_s
    assert all(8 + trial.interval_s >= totals.least_shock_gap_s for trial in trials if trial.shock)
    assert all((trial.probe_s or 0) + protocol.probe_s < 8 + trial.interval_s for trial in trials)
    assert not totals.shocks or protocol.uses_stimulator(schedule.session)
    wanted = {
        (trial.phase_number, trial.stimulus, scale)
        for trial in trials
        for scale in protocol.phase(trial.phase_number).rate_after
        if trial.stimulus
    }
    asked = [(trials[r.after_trial - 1].phase_number, r.stimulus, r.scale) for r in schedule.ratings]
    assert sorted(asked) == sorted(wanted)


def test_rings_has_the_counts_of_its_paradigm():
    protocol = load_protocol("rings")
    trials = make_schedule(protocol, 3, "large").trials
    assert all(trial.probe_s and not trial.stimulus and not trial.ratings for trial in trials[:9])
    assert all(bool(trial.ratings) != bool(trial.probe_s) for trial in trials[9:])
    test = [trial for trial in trials if trial.phase == "generalization"]
    kinds = Counter((trial.stimulus_class or trial.role, bool(trial.probe_s)) for trial in test)
    assert len(kinds) == 14
    assert set(kinds.values()) == {6}
    assert set(Counter(trial.stimulus for trial in test if trial.role == "TS").values()) == {6}
    assert Counter((t.phase, t.stimulus) for t in trials if t.shock) == {
        ("acquisition", "R10"): 9,
        ("generalization", "R10"): 6,
    }


def test_the_sheet_adds_up_sessions_and_calibrates_only_where_the_protocol_says():
    assert [exposure("extinction", session).most_shocks for session in (1, 2, None)] == [42, 3, 45]
    assert exposure(edited("extinction", {"sessions.level": "calibrate"})).most_shocks == 75
    without_shocks = edited("extinction", {"sessions.level": "calibrate", "phase.7.unsignalled": 0})
    assert exposure(without_shocks, 2).most_shocks == 0
    assert "15: 12 after the CS+ and 3 without warning" in exposure_sheet("extinction")
    assert "3 unsignalled shocks, then 4 CS+" in describe(load_protocol("extinction"))
    assert (exposure(GRATINGS).most_shocks, exposure(GRATINGS).sounds) == (0, 17)
    with pytest.raises(FeargenError, match="no session 3"):
        exposure("extinction", 3)


def test_a_phase_can_take_some_of_the_pairs():
    pairs = {"a": {"cs_plus": "S1", "cs_minus": "S3", "test": ["S2"]}, "b": {"cs_plus": "S6"}}
    protocol = edited("extinction", {"arm": {"one": {"pair": pairs}}, "phase.5.pairs": ["a"]})
    trials = make_schedule(protocol, 1, "one").trials
    assert {trial.stimulus for trial in trials if trial.shock} == {"S1", "S6"}
    assert {(t.pair, t.stimulus) for t in trials if t.phase == "extinction"} == {("a", "S1"), ("a", "S3")}


def test_a_retest_gets_an_order_of_its_own():
    protocol = edited("extinction", {f"phase.{number}.session": [1, 2] for number in range(1, 8)})
    first, second = (make_schedule(protocol, 1, "small", session).trials for session in (1, 2))
    assert Counter(t.stimulus for t in first) == Counter(t.stimulus for t in second)
    assert [t.stimulus for t in first] != [t.stimulus for t in second]
    assert all(before.block <= after.block for before, after in pairwise(second))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"phase.5.reinforced": 1}, "phase 5: no stimulus is reinforced in extinction"),
        ({"phase.7.reinforced": 1}, "no stimulus is reinforced in reinstatement"),
        ({"phase.3.unsignalled": 1}, 'unsignalled is only for kind = "reinstatement"'),
        ({"phase.3.reinforced": 11}, "more than cs_plus = 10"),
        ({"phase.3.shocks": 1}, "counts its shocks with reinforced"),
        ({"phase.5.reacquisition": {"cs_plus": 1}}, "only for kind"),
        ({"phase.3.kind": "learning"}, "write one of habituation"),
        ({"phase.3.rated": True}, 'write "all"'),
        ({"phase.3.rated": 21}, "rated = 21 is more than the block's 20"),
        ({"phase.1.probes": 1}, "habituation (phase 1).probes = 1"),
        ({"phase.3.each_class": 1}, "give arm.small classes"),
        ({"phase.3.pairs": "a"}, "add [arm.small.pair.a]"),
        ({"phase.3.ratings": ["fear"]}, "give scales.fear a during_s"),
        ({"phase.3.rate_after": ["joy"]}, "add [scales.joy]"),
        ({"phase.1.rate_after": ["fear"]}, "that has none"),
        ({"phase.7.session": 4}, "no phase has session = 3"),
        ({"phase.7.session": [2, 2]}, "listed twice"),
        ({"phase.3.interval_s": [0, 1]}, "acquisition.interval_s must start at"),
        ({"phase.3.pairs": []}, "name at least one pair"),
        ({"sessions.learning": ["afresh"] * 2}, "must list 1"),
        ({"sessions": None}, "add [sessions]"),
        ({"sessions.level": None}, "sessions.level is missing"),
        ({"probe": None}, "add [probe]"),
        ({"shock": None, "calibration": None}, "add [shock] or [sound]"),
        ({"calibration": None}, "[calibration] is missing"),
        ({"texts.weaker": None}, "texts.weaker is missing"),
        ({"sound": {"file": "a.wav", "level_db": 90}}, "a shock or a sound"),
        ({"scales.fear.during_s": [5, 8]}, "shown at once"),
        ({"scales.expectancy.during_s": [5, 9]}, "ends after the stimulus's 8 s"),
        ({"scales.fear.keys": [1, 2]}, "one key for each of the 9 values"),
        ({"scales.fear.keys": list("abcdefghp")}, "other than P"),
        (
            {
                "scales.shock": {"minimum": 0, "maximum": 1}
                | dict.fromkeys(["question", "minimum_label", "maximum_label"], "")
            },
            "cannot name a column",
        ),
        ({"arm.small.cs_plus": None}, "cs_plus is missing"),
        ({"arm.small.pair": {"b": {"cs_plus": "S2"}}}, "belong to no pair"),
        ({"arm.small.classes": {"near": ["S1"]}}, "uses one circle twice"),
        ({"stimuli.S1": {"circle": 50.8, "value": 1}}, "add [dimension]"),
        ({"stimuli.S1": "face.png"}, "stimulus S1: give a circle's diameter"),
        ({"stimuli.S1": {"image": "C:/face.png", "value": 1}}, "in the protocol's folder"),
        ({"dimension": {"name": "angle", "period": 68.62}}, "S1, S6 share a value"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(FeargenError, match=rf"^edited\.toml.*{re.escape(message)}"):
        edited("extinction", changes)


def dotted_keys(value):
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = dict(enumerate(value, start=1))
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from [key] if isinstance(key, str) else []
        yield from (f"{key}.{deeper}" for deeper in dotted_keys(inner))


EXTINCTION = load_protocol("extinction")
SCALARS = st.integers(-2, 12) | st.floats() | st.booleans() | st.text(max_size=4)


@settings(max_examples=120)
@given(
    key=st.sampled_from(list(dotted_keys(tomllib.loads(EXTINCTION.text)))),
    value=st.none() | SCALARS | st.lists(SCALARS, max_size=3) | st.just({}),
)
def test_any_edit_is_refused_plainly_or_can_be_scheduled(key, value):
    try:
        protocol = edited(EXTINCTION, {key: value})
    except FeargenError as error:
        assert str(error).startswith("edited.toml")
    else:
        assert protocol.name in exposure_sheet(protocol)
        assert make_schedule(protocol, 0, protocol.arms[0]).trials


def test_the_fingerprint_follows_the_files_and_not_the_instructions(tmp_path):
    copy_protocol(GRATINGS, tmp_path / "mine.toml")
    original = load_protocol(GRATINGS)
    assert load_protocol(tmp_path / "mine.toml").fingerprint == original.fingerprint
    reworded = edited(original, {"phase.1.instructions": "Kijk."})
    assert (reworded.fingerprint, reworded.wording == original.wording) == (original.fingerprint, False)
    assert edited(original, {"phase.1.cs_plus": 3}).fingerprint != original.fingerprint
    with (tmp_path / "grating-0.png").open("ab") as file:
        file.write(b"\0")
    assert load_protocol(tmp_path / "mine.toml").fingerprint != original.fingerprint
    with pytest.raises(FeargenError, match=r"grating-0\.png exists, and was not overwritten"):
        copy_protocol(GRATINGS, tmp_path / "other.toml")


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("grating-1.png", lambda path: path.unlink(), "there is no"),
        ("grating-1.png", lambda path: path.write_bytes(path.read_bytes()[:2000]), "is damaged"),
        (
            "grating-1.png",
            lambda path: Image.open(path.with_stem("grating-2")).save(path, "BMP"),
            "one image twice",
        ),
        ("screech.wav", lambda path: path.write_bytes(path.read_bytes()[:2000]), "not a whole"),
        ("screech.wav", lambda path: path.write_bytes(b"ID3" + bytes(99)), "export it as 16-bit WAV"),
    ],
)
def test_a_bad_file_is_refused_when_the_protocol_loads(tmp_path, name, spoil, message):
    copy_protocol(GRATINGS, tmp_path / "mine.toml")
    spoil(tmp_path / name)
    with pytest.raises(FeargenError, match=message):
        load_protocol(tmp_path / "mine.toml")


def test_the_sound_must_be_over_before_the_next_trial():
    with pytest.raises(FeargenError, match=r"must start at 1\.05 s or more, so that a sound is over"):
        edited(GRATINGS, {"timing.interval_s": [1, 2]})


def test_each_later_session_continues_or_starts_afresh():
    protocol = edited("extinction", {"phase.3.session": [1, 3], "sessions.learning": ["continues", "afresh"]})
    assert [protocol.learning_continues(session) for session in (2, 3)] == [True, False]
    assert "apart from a retest in session 3" in describe(protocol)


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"phase.3.reinforced": None}, "no CS+ is reinforced in phase 3 (acquisition)."),
        ({"phase.7.unsignalled": 0}, "nothing is unsignalled"),
        ({"phase.4.reacquisition": {"cs_plus": 1}}, "never runs"),
        ({"sessions.learning": "afresh"}, "session 2 starts afresh"),
        (
            {"arm.large": {"pair": {"a": {"cs_plus": "S6", "cs_minus": "S1", "test": ["S2"]}}}},
            "different pairs",
        ),
    ],
)
def test_the_sheet_points_out_a_likely_slip(changes, doubt):
    assert "Check:" not in exposure_sheet(EXTINCTION)
    assert doubt in exposure_sheet(edited(EXTINCTION, changes)).partition("Check: ")[2]
