from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import COLUMNS, read_record, read_trials
from feargen.errors import FeargenError

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_layout_of_yu2023_needs_no_mapping():
    columns = ["participant", "trials", "block number", "stimulus", "Phy_size", "Per_size", "US_expect", "US"]
    rows = [
        [1, 10, 5, "CS+", 50.8, 0, 9, 1],
        [1, 2, 4, "S2", 58.42, 60, 4, 0],
        [1, 1, 3, "CS-", 119.42, 99, 1, 0],
    ]
    table = read_trials(pd.DataFrame(rows, columns=columns).assign(group=2, d_per_p=1.0))
    assert list(table) == [*COLUMNS, "block", "stimulus", "arm"]
    assert list(table["phase"]) == ["acquisition", "generalization", "reacquisition"]
    assert list(table["role"]) == ["CS-", "TS", "CS+"]
    assert table.loc[2, "perceived":"protocol"].tolist() == [0, 9, 1, 1, 10, 68.62, "yu2023-differential"]


@pytest.mark.parametrize(("number", "trials", "shocks", "missed"), [(1, 188, 46, 77), (2, 180, 38, 31)])
def test_yu2023_is_the_same_from_csv_and_rds(shared, number, trials, shocks, missed):
    table = read_trials(shared / f"data/yu2023/data_s{number}.csv")
    assert_frame_equal(read_trials(shared / f"data/yu2023/Data_s{number}.rds"), table)
    assert list(table["trial"]) == [*range(1, trials + 1)] * 40
    assert table["shock"].sum() == 40 * shocks
    assert table["expectancy"].isna().sum() == missed


def test_the_two_experiments_are_not_pooled_silently(shared):
    with pytest.raises(FeargenError, match="--pool"):
        read_trials(sorted((shared / "data/yu2023").glob("*.csv")))


def test_anxiety(shared):
    table = read_trials(shared / "data/anxiety/ratings.csv", mapping=EXAMPLES / "anxiety.toml")
    assert (table["participant"].nunique(), table["span"][0]) == (90, 5)
    assert table["expectancy"].isna().sum() == 126 + 2
    assert table["perceived"].isna().all()
    people = read_record(table, covariates=shared / "data/anxiety/participants.csv").people
    assert people.loc["1", "STAI"] == 51


def test_lee(shared):
    table = read_trials(shared / "data/lee/NSW02-Data.csv", mapping=EXAMPLES / "lee.toml")
    assert list(table.query("role == 'CS+'")["physical"]) == [6] * 32
    assert set(table["group"]) == {"linear", "similarity"}
