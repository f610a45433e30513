import hashlib
import tomllib
from collections import Counter
from dataclasses import astuple
from itertools import groupby, pairwise
from random import Random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from feargen.errors import FeargenError
from feargen.protocols import copy_protocol, exposure, load_protocol, make_schedule
from feargen.protocols.ordering import order_stimuli
from feargen.records import PlannedTrial
from tests.protocols.editing import SHORT, edited

# Phase, then trials of CS+, of them shocked, CS- and TS, then the break before the block.
SIMPLE = [("practice", 6, 0, 0, 0, 0), ("acquisition", 14, 7, 0, 0, 0), ("generalization", 12, 6, 0, 24, 0)]
SIMPLE += [("reacquisition", 10, 5, 0, 0, 180), SIMPLE[-1]] * 3
DIFFERENTIAL = [
    ("practice", 3, 0, 3, 0, 0),
    ("acquisition", 12, 10, 12, 0, 0),
    ("generalization", 8, 6, 8, 32, 0),
]
DIFFERENTIAL += [("reacquisition", 6, 5, 0, 0, 180), DIFFERENTIAL[-1]] * 2


def blocks_of(schedule):
    return [list(trials) for _, trials in groupby(schedule.trials, lambda trial: trial.block)]


def summary(block):
    roles = Counter(trial.role for trial in block)
    shocks = sum(trial.shock for trial in block)
    rest_s = sum(trial.break_before_s for trial in block)
    return block[0].phase, roles["CS+"], shocks, roles["CS-"], roles["TS"], rest_s


def longest_run(items):
    return max(len(list(run)) for _, run in groupby(items))


@pytest.mark.parametrize(
    ("name", "arm", "cs_plus_mm", "blocks", "totals"),
    [
        ("simple", "standard", 96.54, SIMPLE, (188, 46, 83)),
        ("differential", "small", 50.80, DIFFERENTIAL, (180, 38, 86)),
        ("differential", "large", 119.42, DIFFERENTIAL, (180, 38, 86)),
    ],
)
def test_200_seeds_have_the_published_counts(name, arm, cs_plus_mm, blocks, totals):
    protocol = load_protocol(name)
    assert protocol.span == 68.62
    orders = set()
    for seed in range(200):
        schedule = make_schedule(protocol, seed, arm)
        assert [summary(block) for block in blocks_of(schedule)] == blocks
        assert all(trial.probe_s for trial in schedule.trials[:6])
        trials = schedule.trials[6:]
        probes_s = [trial.probe_s for trial in trials if trial.probe_s is not None]
        assert (len(trials), sum(trial.shock for trial in trials), len(probes_s)) == totals
        assert abs(sum(6 <= at <= 9 for at in probes_s) - len(probes_s) / 2) <= 0.5
        assert all(6 <= at <= 9 or 14 <= at <= 17 for at in probes_s)
        assert {trial.diameter_mm for trial in trials if trial.shock} == {cs_plus_mm}
        for block in blocks_of(schedule):
            assert set(Counter(trial.stimulus for trial in block if trial.role == "TS").values()) <= {4}
        check_constraints(protocol, schedule)
        orders.add(tuple((trial.stimulus, trial.shock) for trial in trials))
    assert len(orders) == 200


def check_constraints(protocol, schedule):
    assert [trial.number for trial in schedule.trials] == list(range(1, len(schedule.trials) + 1))
    shortest_s, longest_s = protocol.timing.interval_s
    for trial in schedule.trials:
        assert shortest_s <= trial.interval_s <= longest_s
        assert (
            trial.probe_s or 0
        ) + protocol.probe.duration_s < protocol.timing.stimulus_s + trial.interval_s
        assert not trial.shock or trial.stimulus == protocol.arm[schedule.arm].cs_plus
    for block in blocks_of(schedule):
        stimuli = Counter(trial.stimulus for trial in block)
        if len(stimuli) > 1:
            assert longest_run(trial.stimulus for trial in block) <= protocol.order.most_in_a_row
        outcomes = [trial.shock for trial in block if trial.role == "CS+"]
        assert abs(sum(outcomes[: len(outcomes) // 2]) - sum(outcomes) / 2) <= 1.5
        probed = [trial for trial in block if trial.probe_s is not None]
        for kind, count in Counter((trial.stimulus, trial.shock) for trial in block).items():
            got = sum((trial.stimulus, trial.shock) == kind for trial in probed)
            assert abs(got - count * len(probed) / len(block)) < 1


@given(
    cs_plus=st.integers(0, 20),
    cs_minus=st.integers(0, 20),
    each=st.integers(0, 3),
    most=st.integers(1, 4),
    shares=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    seed=st.integers(),
)
def test_whatever_loads_is_scheduled_exactly(cs_plus, cs_minus, each, most, shares, seed):
    length = cs_plus + cs_minus + 8 * each
    shocks, probes = round(shares[0] * cs_plus), round(shares[1] * length)
    block = {"cs_plus": cs_plus, "cs_minus": cs_minus, "each_test_stimulus": each, "shocks": shocks}
    changes = {f"generalization.{key}": value for key, value in (block | {"probes": probes}).items()}
    try:
        protocol = edited("differential", changes | {"order.most_in_a_row": most})
    except FeargenError:
        assume(False)
    schedule = make_schedule(protocol, seed, "large")
    assert summary(blocks_of(schedule)[2]) == ("generalization", cs_plus, shocks, cs_minus, 8 * each, 0)
    check_constraints(protocol, schedule)
    assert schedule == make_schedule(protocol, seed, "large")
    totals = exposure(protocol)
    assert totals.trials == len(schedule.trials)
    assert totals.shocks == sum(trial.shock for trial in schedule.trials)
    assert totals.probes == sum(trial.probe_s is not None for trial in schedule.trials)
    took_s = sum(10 + trial.interval_s + trial.break_before_s for trial in schedule.trials)
    assert totals.shortest_s <= took_s <= totals.longest_s


@given(others=st.lists(st.integers(1, 5), min_size=1, max_size=4), most=st.integers(1, 4), seed=st.integers())
def test_the_tightest_possible_block_is_ordered(others, most, seed):
    counts = {"common": most * (sum(others) + 1)} | {str(name): count for name, count in enumerate(others)}
    order = order_stimuli(counts, most, Random(seed))
    assert Counter(order) == counts
    assert longest_run(order) == most


def test_half_reinforced_blocks_never_have_three_like_outcomes_in_a_row():
    protocol = load_protocol("simple")
    for seed in range(20):
        for block in blocks_of(make_schedule(protocol, seed, "standard"))[1:]:
            assert longest_run(trial.shock for trial in block if trial.role == "CS+") <= 2


def test_breaks_stay_without_reacquisition():
    trials = make_schedule(edited("simple", {"reacquisition": None}), 1, "standard").trials
    assert [now.block - before.block for before, now in pairwise(trials) if now.break_before_s] == [1, 1, 1]


def test_the_order_of_keys_changes_neither_fingerprint_nor_schedule():
    protocol = load_protocol("differential")
    turned = edited(protocol, {"stimuli": dict(reversed(tomllib.loads(protocol.text)["stimuli"].items()))})
    assert turned.fingerprint == protocol.fingerprint
    assert make_schedule(turned, 3, "small") == make_schedule(protocol, 3, "small")


def test_an_unknown_arm_is_refused_with_the_choices():
    with pytest.raises(FeargenError, match="small, large"):
        make_schedule(load_protocol("differential"), 1, "medium")


@pytest.mark.parametrize(
    ("phase", "role"),
    [
        ("acquisition", "CS-"),
        ("generalization", "TS"),
        ("practice", "CS+"),
        ("extinction", "CS+"),
        ("reinstatement", "CS+"),
        ("reinstatement", "CS-"),
        ("acquisition", ""),
    ],
)
def test_a_shock_on_a_safe_trial_cannot_be_planned(phase, role):
    with pytest.raises(ValueError, match="never shocked"):
        PlannedTrial(1, phase, 1, role, "S1", 50.8, True, None, 7.0, 0.0)


def test_the_version_1_protocol_keeps_its_fingerprint_and_schedule():
    protocol = load_protocol(SHORT)
    assert protocol.fingerprint == "e8b69c8a9c3feb1b"
    assert tuple(astuple(trial)[:10] for trial in make_schedule(protocol, 1, "small").trials) == (
        (1, "practice", 1, "CS+", "S1", 50.8, False, 1.471, 0.761, 0.0),
        (2, "acquisition", 2, "CS+", "S1", 50.8, False, None, 0.74, 0.0),
        (3, "acquisition", 2, "CS-", "S10", 119.42, False, 2.392, 0.623, 0.0),
        (4, "acquisition", 2, "CS+", "S1", 50.8, True, None, 0.718, 0.0),
        (5, "generalization", 3, "TS", "S5", 81.3, False, None, 0.608, 0.0),
        (6, "reacquisition", 4, "CS+", "S1", 50.8, True, None, 0.617, 1.0),
        (7, "generalization", 5, "TS", "S5", 81.3, False, None, 0.741, 0.0),
    )


@pytest.mark.parametrize(
    ("name", "fingerprint", "digest"),
    [
        ("simple", "7fe5169c56c550fa", "f7fbf7a0a3412b2d"),
        ("differential", "3c8986fddb923594", "9a25d9313a2be72c"),
    ],
)
def test_the_circle_studies_draw_what_release_0_1_0_drew(name, fingerprint, digest, tmp_path):
    copy_protocol(name, tmp_path / "phases.toml", as_phases=True)
    built_in, as_phases = load_protocol(name), load_protocol(tmp_path / "phases.toml")
    assert built_in.fingerprint == fingerprint
    assert not as_phases.is_upgraded
    assert as_phases.wording == built_in.wording
    assert len(as_phases.text.splitlines()) <= len(built_in.text.splitlines())
    for protocol in (built_in, as_phases):
        schedules = [make_schedule(protocol, seed, arm) for seed in range(20) for arm in protocol.arms]
        rows = [list(astuple(trial)[:10]) for schedule in schedules for trial in schedule.trials]
        assert hashlib.sha256(repr(rows).encode()).hexdigest()[:16] == digest
