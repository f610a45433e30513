"""Files that read without a fault and mean something else."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import read_record, read_trials
from feargen.analysis.tables.codes import suspect_numbers
from feargen.errors import FeargenError, TooLittleDataError
from tests.tables.samples import study

STUDY = study()
ODD = STUDY["participant"].isin(["P02", "P06", "P10"])
SCORES = [30, 61, 39, 44, 46, 32, 37, 32, 30, 25, 53, 28]
MEANS = (
    STUDY[
        (STUDY["phase"] == "generalization")
        & (STUDY["participant"].isin(["P01", "P03", "P05", "P07", "P09"]))
    ]
    .groupby(["participant", "physical"], as_index=False)["expectancy"]
    .mean()
    .set_axis(["participant", "d", "y"], axis=1)
    .assign(d=lambda table: (table["d"] - 50) / 14)
)


def people(values, name="stai"):
    return pd.DataFrame({"participant": STUDY["participant"].unique(), name: values})


def swapped(rows):
    return STUDY.assign(role=STUDY["role"].mask(rows, STUDY["role"].replace({"CS+": "CS-", "CS-": "CS+"})))


def renamed(old, new):
    """The test phase has its IDs written in another way."""
    ids = STUDY["participant"]
    return STUDY.assign(participant=ids.mask(STUDY["trial"] > 16, ids.str.replace(old, new)))


def scaled(column, factor, rows=True):
    return STUDY.assign(**{column: STUDY[column] * np.where(rows, factor, 1)})


@pytest.mark.parametrize("code", [999, 99, -99, -1, -3, -9, 888, 99.99, 9998, 500, 12345, "MV", "?"])
def test_a_code_in_a_covariate_stops_until_it_is_declared(record, tmp_path, code):
    people([*SCORES[:3], code, *SCORES[4:]]).assign(age=range(20, 32)).to_csv(
        tmp_path / "people.csv", index=False
    )
    read = record(STUDY, covariates=tmp_path / "people.csv")
    assert len(read.variables.values("age")) == 12
    with pytest.raises(FeargenError, match=r"people.csv, column 'stai', row 5 \(participant P04\).*missing"):
        read.variables.values("STAI")
    declared = record(STUDY, f"[missing_in]\nstai = {code!r}", covariates=tmp_path / "people.csv")
    assert declared.variables.values("stai").tolist() == [*SCORES[:3], *SCORES[4:]]


@pytest.mark.parametrize("lines", ["missing = [999]", "[covariates]\nmissing = 999"])
def test_missing_reaches_the_covariates_also_of_a_data_frame(record, lines):
    trials = read_trials(record(STUDY, lines))
    assert len(read_record(trials, covariates=people([999, *SCORES[1:]])).variables.values("stai")) == 11


def test_a_real_value_can_be_vouched_for(record):
    read = record(STUDY, "real_values = 'stai'", covariates=people([999, *SCORES[1:]]))
    assert read.variables.values("stai").iloc[0] == 999


@pytest.mark.parametrize(
    "values",
    [
        ["missing", 1, 2, 3, 4, 5] * 2,
        [9, *[1, 2, 3, 4, 5] * 2, 3],
        ["a", "b", "999"] * 4,
        ["a", "b", "unknown"] * 4,
    ],
)
def test_a_code_is_no_group(record, values):
    with pytest.raises(FeargenError, match="column 'stai'"):
        record(STUDY.merge(people(values))).variables.values("stai")


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*SCORES, -99, 998, 999], [-99, 998, 999]),
        ([0, 1] * 6 + [9], [9]),
        ([-1, 1] * 6, []),
        ([0, 10, 100] * 12, []),
        ([0, *range(18, 30)], [0]),
        ([0, 0, 0, 1, 1, 2, 2, 3, 5, 8, 14, 41], []),
        ([120, 340, 410, 800, 999, 1500, 2900, 11000], []),
        ([-9, -4, -1, 0, 2, 3, 3, 7], []),
    ],
)
def test_codes_are_told_from_skew(values, codes):
    assert suspect_numbers(np.array(values, dtype=float)) == codes


@pytest.mark.parametrize("code", [-99, 999, -1, 0])
def test_a_code_is_no_size(record, code):
    missed = STUDY.index % 50 == 3
    coded = STUDY.assign(perceived=STUDY["perceived"].mask(missed, code))
    with pytest.raises(FeargenError, match=r"column 'perceived', rows 5 \(participant P01\)"):
        record(coded)
    assert record(coded, f"[missing_in]\nperceived = {code}").trials["perceived"].isna().tolist() == list(
        missed
    )


def test_a_declared_code_leaves_trial_numbers_and_shocks_alone(record):
    assert_frame_equal(record(STUDY, "missing = [0, 12]").trials, record(STUDY).trials)


def test_a_table_of_means_is_checked_too(record):
    options = {"scale": "", "allow_means": True}
    coded = MEANS.assign(y=MEANS["y"].mask(MEANS.index == 2, -99))
    with pytest.raises(FeargenError, match=r"column 'y', row 4 .*missing = \[-99\]"):
        record(coded, **options)
    assert record(coded, "missing = -99", **options).means["y"].isna().sum() == 1
    with pytest.raises(FeargenError, match="backwards"):
        record(MEANS.assign(y=11 - MEANS["y"]), **options)
    with pytest.raises(FeargenError, match="limit is 5,000"):
        record(pd.DataFrame({"participant": range(5001), "d": 0, "y": 1}), **options)


@pytest.mark.parametrize(
    ("table", "message", "oddity"),
    [
        (
            swapped(ODD),
            "P02, P06, P10 got .* on their CS-.*roles_from_shocks",
            "other_stimuli_shocked', 'no_shocks', 'reversed",
        ),
        (swapped(ODD).drop(columns="shock"), "P02, P06, P10 rated the CS. far below", "reversed"),
        (STUDY.assign(expectancy=11 - STUDY["expectancy"]), "backwards.*reverse = true", "reversed"),
        (
            STUDY.assign(expectancy=STUDY["expectancy"].mask(STUDY["trial"] <= 16, 11 - STUDY["expectancy"])),
            "in acquisition run backwards",
            "reversed",
        ),
        (
            STUDY.assign(
                expectancy=STUDY["expectancy"].mask(STUDY["trial"] > 16, 1 + STUDY["expectancy"] / 10)
            ),
            "in generalization go up to 2",
            "narrow_ratings",
        ),
        (STUDY.assign(shock=0), "Nobody got a shock", "no_shocks"),
        (scaled("shock", 0, ODD), "P02, P06, P10 got no shock", "no_shocks"),
        (STUDY.assign(expectancy=1 + STUDY["expectancy"] / 10), "only a part of the scale", "narrow_ratings"),
        (STUDY.assign(expectancy=(STUDY["expectancy"] + 1) // 2), "from 1 to 5, which", "narrow_ratings"),
        (
            STUDY.assign(expectancy=STUDY["expectancy"].mask(ODD, 1 + STUDY["expectancy"] / 12)),
            "P02, P06, P10 told",
            "narrow_ratings",
        ),
        (scaled("physical", 3.6), "different units.*physical_factor", "units"),
        (scaled("physical", 3.6, ODD), "stimuli of participant P02, P06, P10", "units"),
        (scaled("perceived", 0.1, ODD), "estimates of participant P02, P06, P10", "units"),
        (scaled("perceived", 3.8, ODD), "estimates of participant P02, P06, P10", "units"),
        (scaled("perceived", 3.8, STUDY["trial"] <= 16), "estimates in acquisition", "units"),
        (STUDY.assign(expectancy=(11 + STUDY["expectancy"]) // 2), "from 6 to 10, which", "narrow_ratings"),
        (renamed("P03", "P3"), "P03 has acquisition and nothing after it.* P3 has no", "split_phases"),
        (renamed("P", "Q"), "the same people", "split_phases"),
        (
            scaled("physical", 1.1, ODD & (STUDY["trial"] > 30)),
            "more than one value.*pair =",
            "several_cs_plus",
        ),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_what_makes_no_sense_stops_unless_it_is_meant(record, table, message, oddity):
    with pytest.raises(FeargenError, match=f"{message}.*meant = "):
        record(table)
    meant = record(table, f"meant = ['{oddity}']")
    assert "is meant" in meant.notes[0]
    assert read_record(read_trials(meant)).notes == meant.notes


@pytest.mark.parametrize(
    ("table", "lines"),
    [
        (swapped(ODD), "roles_from_shocks = true"),
        (STUDY.drop(columns="role"), "roles_from_shocks = true"),
        (STUDY.assign(expectancy=11 - STUDY["expectancy"]), "reverse = true"),
        (scaled("physical", 4), "physical_factor = 0.25"),
        (scaled("perceived", 0.1), "perceived_factor = 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_advised_key_mends_it_once(record, tmp_path, table, lines):
    clean, mended = record(STUDY).trials, record(table, lines).trials
    assert_frame_equal(mended, clean)
    assert_frame_equal(record(mended, lines).trials, clean)


@pytest.mark.parametrize(
    "table",
    [scaled("perceived", 0.5 / 0.7), STUDY[STUDY["participant"].isin(["P04", "P08", "P12"])], STUDY.head(3)],
    ids=["sizes halved", "non-learners", "three trials"],
)
def test_what_people_really_do_passes(record, table):
    assert record(table).notes == []


def test_a_mistyped_stimulus_is_no_step_of_its_own(record):
    table = STUDY.assign(
        physical=STUDY["physical"].mask(STUDY.index == STUDY["physical"].eq(78).idxmax(), 79)
    )
    with pytest.raises(FeargenError, match=r"participant P01\): no other trial has a stimulus of 79"):
        record(table)
    assert 79 in record(table, 'real_values = ["physical"]').trials["physical"].to_numpy()


def test_one_persons_repeated_slip_is_no_step_either(record):
    table = scaled("physical", 10, (STUDY["participant"] == "P05") & (STUDY["physical"] == 78))
    with pytest.raises(FeargenError, match=r"participant P05\).*: no other person has a stimulus of 780"):
        record(table)


def test_an_arm_of_one_person_and_a_lost_phase_pass(record):
    person, late = STUDY["participant"], STUDY["trial"] > 16
    table = STUDY.assign(physical=STUDY["physical"] + 14 * (person == "P05"))
    assert len(record(table[~((person == "P01") & late) & ~((person == "P02") & ~late)]).participants) == 12


def test_99_is_a_code_only_between_the_steps_of_a_scale(record):
    ratings, scale = (STUDY["expectancy"] * 10).mask(STUDY.index == 5, 99), "scale = [0, 100]"
    with pytest.raises(FeargenError, match=r"row 7 .*99 lies between the steps"):
        record(STUDY.assign(expectancy=ratings), scale=scale)
    declared = record(STUDY.assign(expectancy=ratings), "[missing_in]\nexpectancy = [99]", scale=scale)
    assert declared.trials["expectancy"].isna().sum() == 1
    slider = record(STUDY.assign(expectancy=ratings.replace(30, 31)), scale=scale)
    assert (slider.trials["expectancy"] == 99).sum() == 1


def test_shares_among_percentages_stop_with_one_rating_a_stimulus(record):
    table = STUDY.assign(expectancy=STUDY["expectancy"] * np.where(ODD, 0.1, 10))
    with pytest.raises(FeargenError, match="P02, P06, P10 rated within a tenth"):
        record(
            table[table["trial"] > 16].drop_duplicates(["participant", "physical"]), scale="scale = [0, 100]"
        )


def test_shares_among_a_sliders_percentages_stop_too(record):
    table = STUDY[STUDY["trial"] > 16].drop_duplicates(["participant", "physical"])
    slider = table["expectancy"] * 9.87 / np.where(table["participant"] < "P07", 100, 1)
    with pytest.raises(FeargenError, match="P06 rated within a hundredth"):
        record(table.assign(expectancy=slider), scale="scale = [0, 100]")


def test_a_whole_number_beyond_fine_measurements_is_a_code():
    measured = [0.21, 0.87, 1.34, 1.98, 2.05, 2.66, 3.12, 3.49, 4.73]
    assert suspect_numbers(np.array([*measured, 12])) == [12]
    assert suspect_numbers(np.array([*measured, 12.31])) == []


def test_a_file_of_several_later_phases_follows_that_of_acquisition(record):
    whole = STUDY.assign(phase=STUDY["phase"].mask(STUDY["trial"].between(25, 28), "reacquisition"))
    test = whole[whole["trial"] > 16].assign(trial=lambda table: table["trial"] - 16)
    joined = record({"test.csv": test, "learning.csv": whole[whole["trial"] <= 16]})
    assert_frame_equal(joined.trials, record(whole).trials)


def test_one_odd_person_is_named_in_a_note(record):
    one = STUDY["participant"] == "P05"
    (text,) = record(STUDY.assign(expectancy=STUDY["expectancy"].mask(one, 11 - STUDY["expectancy"]))).notes
    assert text.startswith("Participant P05 rated the CS+ far below")


def test_an_outcome_or_covariate_in_two_units_stops(record):
    scr = np.random.default_rng(0).exponential(0.3, len(STUDY)) * np.where(ODD, 1000, 1)
    read = record(STUDY.assign(scr=scr), covariates=people([1.72, *range(165, 187, 2)], "height"))
    with pytest.raises(FeargenError, match="'scr' of participant P02, P06, P10 are"):
        read.outcome("scr")
    with pytest.raises(FeargenError, match="'height' of participant P01 are"):
        read.variables.values("height")


def test_a_misspelt_cs_minus_is_no_test_stimulus(record):
    table = STUDY.assign(role=STUDY["role"].mask(ODD & (STUDY["role"] == "CS-"), "CS_minus"))
    with pytest.raises(FeargenError, match="P02, P06, P10 has no CS- in acquisition"):
        record(table, '[roles]\n"CS+" = "CS+"\n"CS-" = "CS-"')


def test_without_a_rating_there_is_nothing_to_analyse(record):
    with pytest.raises(TooLittleDataError, match="every value of expectancy is missing"):
        record(STUDY.assign(expectancy=np.nan)).outcome()


@pytest.mark.parametrize("gradient", [[20, 15, 25, 60, 65, 62, 60], [10, 20, 35, 50, 65, 80, 90]])
def test_a_gradient_may_stay_high_or_rise_on_one_side_but_not_stay_low(gradient):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"participant": np.repeat(range(20), 7), "trial": [*range(1, 8)] * 20})
    table = table.assign(physical=table["trial"], role=np.where(table["trial"] == 4, "CS+", "TS"))
    table["expectancy"] = (np.tile(gradient, 20) + rng.normal(0, 8, 140)).clip(0, 100).round()
    table = table.assign(phase="generalization", scale_min=0, scale_max=100, span=6, protocol="")
    table = table.assign(session=1, perceived=np.nan, shock=np.nan, simulated=False)
    assert len(read_trials(table)) == 140
    if gradient[-1] == gradient[3]:
        with pytest.raises(FeargenError, match="run backwards"):
            read_trials(table.assign(expectancy=100 - table["expectancy"]))
