import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import read_record, read_trials
from feargen.analysis.tables.covariates import read_covariates
from feargen.analysis.tables.mapping import Mapping
from feargen.errors import FeargenError, collect_notes


@pytest.fixture
def join(tmp_path):
    def join(text, participants=("007", "P2", "P3")):
        (tmp_path / "people.csv").write_text(text, encoding="utf-8-sig")
        with collect_notes() as notes:
            return read_covariates(tmp_path / "people.csv", participants, Mapping())[0], " ".join(notes)

    return join


def test_people_are_joined_by_id_and_the_rest_reported(join):
    table, notes = join(
        "Questionnaires\n\nSTAI;Subject;group\nNA;p2;patient\n41,5;007;control\n30;7;control\n"
    )
    expected = pd.DataFrame(
        {"STAI": [41.5, np.nan], "group": ["control", "patient"]}, pd.Index(["007", "P2"], name="participant")
    )
    assert_frame_equal(table, expected)
    assert "no row for participant P3" in notes
    assert "1 ID(s) with no trials" in notes
    assert_frame_equal(read_covariates(table, ["007", "P2"], Mapping())[0], expected)


def test_ids_that_lost_their_zeros_are_explained(join):
    with pytest.raises(FeargenError, match="leading zeros"):
        join("id,STAI\n7,41\n")


def test_one_person_has_one_set_of_values(join):
    assert list(join("id,STAI\n007,41\n007,41\nP2,41\n")[0]["STAI"]) == [41, 41]
    with pytest.raises(FeargenError, match=r"rows 2 .*, 4 .*different values"):
        join("id,STAI\n007,41\nP2,30\n007,42\n")


def test_row_numbers_are_not_taken_for_ids(join):
    with pytest.raises(FeargenError, match="no column of participant IDs"):
        join(",STAI\n1,41\n2,30\n", ["1", "2"])


def test_a_survey_programs_own_id_is_not_taken_for_the_participants(join):
    assert list(join("id,code,STAI\n1,P2,41\n2,007,30\n")[0]["STAI"]) == [30, 41]
    with pytest.raises(FeargenError, match="columns id, code"):
        join("id,code,STAI\n1,2,41\n2,1,30\n", ["1", "2"])


def doubts_about(labels, **keys):
    people = [f"P{number}" for number in range(len(labels))]
    return read_covariates(pd.DataFrame({"id": people, "arm": labels}), people, Mapping(**keys))[1]


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("Thérapie", ["therapie"] * 3),
        ("wait list", ["wait-list"] * 2),
        ("group 1", ["Group_1"] * 2),
        ("control", ["contorl"]),
        ("control", ["contrl"]),
        ("patient", ["patients"]),
    ],
)
def test_a_group_in_two_spellings_is_not_taken_for_two(common, rare):
    labels = [common] * 4 + ["other"] * 4 + rare
    assert f'"{rare[0]}" looks like another spelling of "{common}"' in doubts_about(labels)["arm"]
    assert "participant P8" in doubts_about(labels)["arm"]
    assert doubts_about(labels, real_values=["arm"]) == {}


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("female", ["male"]),
        ("treated", ["untreated"]),
        ("small CS+", ["small CS-"]),
        ("group 1", ["group 2"]),
        ("dose 1.5", ["dose 15"]),
        ("condition A", ["condition B"] * 2),
        ("かき", ["かぎ"] * 2),
    ],
)
def test_groups_with_similar_names_stay_groups(common, rare):
    assert doubts_about([common] * 4 + rare) == {}


def test_a_gradient_table_is_read_as_it_stands_and_only_as_that(read, tmp_path):
    path = tmp_path / "means.csv"
    path.write_text("Participant;D;Y;U\n10;0;8,5;1\n2;1;NA;0\n2;−1;3;0\n", encoding="utf-8")
    expected = {"participant": ["2", "2", "10"], "d": [-1.0, 1, 0], "y": [3, np.nan, 8.5], "u": [0.0, 0, 1]}
    assert_frame_equal(read_record([path], allow_means=True).means, pd.DataFrame(expected))
    with pytest.raises(FeargenError, match="feargen gradients"):
        read_trials(path)
    assert read_record(read(), allow_means=True).means is None
