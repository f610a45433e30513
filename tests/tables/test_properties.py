from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import read_trials, write_trials
from feargen.analysis.tables.covariates import read_covariates
from feargen.analysis.tables.mapping import ODDITIES, Mapping
from feargen.errors import FeargenError
from feargen.files import guard_text
from feargen.records import PHASES, ROLES
from tests.tables.samples import MAPPING, as_text, write_mapping

reusing_files = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)
ids = st.sampled_from(
    ["007", "7", "10", "NA", "=1+1", "'=x", "-3", "@a", "<script>", "../x", "Zoë", 'a,"b"', "a;b"]
)
floats = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300)
rows = st.fixed_dictionaries(
    {
        "participant": ids,
        "trial": st.integers(1, 50),
        "phase": st.sampled_from(PHASES),
        "role": st.sampled_from(ROLES),
        "physical": floats | st.sampled_from([1.234, 123.456]),
        "perceived": floats | st.just(np.nan),
        "expectancy": st.floats(1, 10) | st.just(np.nan),
        "shock": st.sampled_from([0.0, 1.0, np.nan]),
        "+remark": ids,
    }
)
frames = st.lists(rows, min_size=1, max_size=8, unique_by=lambda row: (row["participant"], row["trial"])).map(
    lambda rows: pd.DataFrame(rows).assign(scale_min=1, scale_max=10, span=2 / 3)
)


def anything_goes(folder):
    """Random trials make no sense as a study."""
    return write_mapping(folder, f"meant = {list(ODDITIES)}", "real_values = ['physical', 'perceived']")


@reusing_files
@given(frames)
def test_a_written_table_reads_back_identical(tmp_path, frame):
    mapping = anything_goes(tmp_path)
    table = write_trials(frame, tmp_path / "trials.csv", mapping=mapping)
    assert_frame_equal(read_trials(tmp_path / "trials.csv", mapping=mapping), table, check_exact=True)
    for column in ("participant", "physical"):
        assert sorted(table[column]) == sorted(frame[column])


@reusing_files
@given(frames, st.randoms(use_true_random=False))
def test_row_order_separator_and_decimal_mark_do_not_matter(tmp_path, frame, random):
    shuffled = frame.assign(protocol="p").iloc[random.sample(range(len(frame)), len(frame))]
    shuffled.map(guard_text).to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    table = read_trials(tmp_path / "a.csv", mapping=anything_goes(tmp_path))
    assert_frame_equal(
        table, read_trials(frame.assign(protocol="p"), mapping=anything_goes(tmp_path)), check_exact=True
    )


def damaged(text):
    edits = st.tuples(
        st.integers(0, len(text)), st.integers(0, 12), st.text(',;"\n\t=[].-e019 é\0', max_size=4)
    )

    def apply(edits, text=text):
        for start, length, insert in edits:
            text = text[:start] + insert + text[start + length :]
        return text

    return st.lists(edits, min_size=1, max_size=3).map(apply)


@settings(reusing_files, max_examples=80)
@given(damaged(as_text()))
def test_a_damaged_table_is_read_validly_or_refused(read, tmp_path, text):
    with suppress(FeargenError):
        table = read(text)
        assert not table.duplicated(["participant", "trial"]).any()
        assert table["expectancy"].dropna().between(1, 10).all()
    with suppress(FeargenError):
        assert read_covariates(tmp_path / "lab.csv", ["007"], Mapping())[0].index.is_unique


@settings(reusing_files, max_examples=100)
@given(damaged("scale = [1, 10]\nspan = 5\n" + MAPPING))
def test_a_damaged_mapping_is_read_validly_or_refused(read, text):
    with suppress(FeargenError):
        assert set(read(top="", body=text)["role"]) <= set(ROLES)
