import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import COLUMNS, read_trials
from feargen.errors import FeargenError
from tests.tables.samples import MAPPING, ROWS, changed, write_mapping

SCALE = "scale = [1, 10]\n"


def test_a_labs_table_becomes_the_trial_table(read):
    table = read()
    assert list(table) == [*COLUMNS, "group"]
    assert list(table["participant"]) == ["007"] * 3 + ["10"] * 3
    assert list(table["trial"]) == [1, 2, 3] * 2
    assert list(table["phase"][:3]) == ["acquisition", "acquisition", "generalization"]
    assert list(table["role"][:3]) == ["CS+", "CS-", "TS"]
    assert_array_equal(table["perceived"], [55.5, 120, 80, 48, np.nan, 77])
    assert_array_equal(table["expectancy"], [10, 1, 4, 5, 2.5, np.nan])
    assert_array_equal(table["shock"], [np.nan, 0, 0, 1, 0, 0])
    assert table.loc[0, "scale_min":].tolist() == [1, 10, pytest.approx(68.62), "lab", False, "control"]
    assert table.attrs["notes"] == []


def test_the_scale_is_never_guessed(read):
    with pytest.raises(FeargenError, match=r"scale = \[1, 10\]"):
        read(top="")


def test_an_off_scale_rating_is_named_with_a_way_on(read):
    rows = changed(5, "rating", "0")
    with pytest.raises(FeargenError, match=r"'rating', row 5 \('0'\).*off_scale = \"missing\""):
        read(rows)
    table = read(rows, top=SCALE + 'off_scale = "missing"')
    assert np.isnan(table["expectancy"][1])
    assert "row 5" in table.attrs["notes"][0]


@pytest.mark.parametrize(("keep", "rating"), [("first", 5), ("last", 6)])
def test_a_duplicate_trial_is_named_with_a_way_on(read, keep, rating):
    rows = [*ROWS, changed(2, "rating", "6")[0]]
    with pytest.raises(FeargenError, match=r"participant 10, trial 1 \(rows 2, 8\).*duplicates ="):
        read(rows)
    assert read(rows, top=SCALE + f'duplicates = "{keep}"')["expectancy"][3] == rating


def test_codes_for_missing_values(read):
    assert np.isnan(read(changed(2, "seen", "-99.0"), top=SCALE + "missing = -99")["perceived"][3])


def test_trials_that_count_from_one_in_each_phase(read):
    rows = [[row[0], "1" if row[2] == "Test" else row[1], *row[2:]] for row in reversed(ROWS)]
    assert_frame_equal(read(rows, body=MAPPING.replace('"nr"', '["part", "nr"]')), read())


def test_row_order_as_trial_order(read):
    assert list(read(body=MAPPING.replace('"nr"', "[]"))["role"][:3]) == ["CS-", "CS+", "TS"]


def test_a_deleted_row_is_noted(read):
    assert "gaps for participant 10" in read([ROWS[0], *ROWS[2:]]).attrs["notes"][0]


def test_ignored_rows_need_not_be_trials(read):
    rows = [["", "", "Pain", "", "", "", "99", "", ""], *ROWS]
    assert_frame_equal(read(rows, body=MAPPING.replace("[phases]", '[phases]\nignore = "Pain"')), read())


def test_stimuli_by_name(read):
    body = (
        MAPPING.replace('"size"', '"cue"').replace('"seen"', "[]")
        + '[stimuli]\n"CS+" = 0\n"CS−" = 4\ng1 = 1.5'
    )
    assert list(read(body=body)["physical"][:3]) == [0, 4, 1.5]


def test_a_mapping_given_again_does_not_act_twice(read, tmp_path):
    header = ["participant", "trial", "phase", "role", "physical", "expectancy", "shock"]
    text = ",".join(header) + "\n1,1,acquisition,CS+,1,5,2\n1,2,acquisition,CS-,2,5,1"
    table = read(text, body="[shock]\nyes = 2\nno = 1")
    assert list(table["shock"]) == [1, 0]
    assert_frame_equal(read_trials(table, mapping=tmp_path / "lab.toml"), table)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ((2, "part", "Ext"), r"row 2 \('Ext'\).*not a phase"),
        ((2, "cue", "CSplus"), None),
        ((2, "cue", ""), "row 2 .*not a role"),
        ((2, "us", "2"), "row 2 .*a shock is 1, 0"),
        ((2, "nr", "1.5"), "whole number"),
        ((2, "size", "NA"), "needs a number"),
    ],
)
def test_a_cell_that_cannot_be_a_trial_is_named(read, cell, message):
    rows = [*changed(*cell), ["10", "4", *ROWS[0][2:]]]
    with pytest.raises(FeargenError, match=message or "row 2 .*has the value of a CS"):
        read(rows)


@pytest.mark.parametrize(
    ("top", "body", "message"),
    [
        ("scale = [10, 1]", MAPPING, "scale: give the lowest rating first"),
        ("scale = 10", MAPPING, "scale must be a list"),
        ("scale = [10]", MAPPING, "scale must be two numbers"),
        ("scale = [1, nan]", MAPPING, "scale should be a finite"),
        ("scael = [1, 10]", MAPPING, "Did you mean scale"),
        ("", MAPPING + SCALE, "above the first"),
        (SCALE + "span = 0", MAPPING, "span: give a number above 0"),
        (SCALE + "span = 68,62", MAPPING, "not valid TOML.*line 2"),
        (SCALE + 'off_scale = "drop"', MAPPING, "'stop' or 'missing'"),
        (SCALE, MAPPING.replace('"rating"', '"score"'), "no column 'score'"),
        (SCALE, MAPPING.replace('"size"', "[]"), "name one column"),
        (SCALE, MAPPING.replace('["Test"]', '"acq"'), "acq is under acquisition and generalization"),
        (SCALE, MAPPING.replace('= "CS-"', '= "CSm"').replace('"cue"', '"part"'), "has no CS"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_in_the_mapping_is_named(read, top, body, message):
    with pytest.raises(FeargenError, match=message):
        read(top=top, body=body)


def test_a_file_for_each_person_is_one_protocol(tmp_path):
    for person in "AB":
        rows = f"{person},1,acquisition,CS+,1,5\n{person},2,generalization,TS,3,2"
        (tmp_path / f"{person}.csv").write_text(
            f"participant,trial,phase,role,physical,expectancy\n{rows}", encoding="utf-8"
        )
    table = read_trials(tmp_path.glob("*.csv"), mapping=write_mapping(tmp_path, body=""))
    assert list(table["protocol"]) == ["lab"] * 4


def test_an_unknown_layout_asks_for_a_mapping(read, tmp_path):
    read()
    with pytest.raises(FeargenError, match=r"subject, nr, part.*--mapping"):
        read_trials(tmp_path / "lab.csv")
