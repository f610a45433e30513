"""One study in the layouts that labs have. Each must give the same trials."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from feargen.analysis.tables import COLUMNS, read_record, read_trials
from feargen.analysis.tables.draft import draft_mapping
from feargen.cli import command_line
from feargen.errors import FeargenError
from tests.tables.samples import study, write_mapping

STUDY = study(4)
TEST = STUDY["phase"] == "generalization"
RESTARTED = STUDY.assign(trial=STUDY["trial"] - 16 * TEST)
SCALE = "scale = [1, 10]\n"


@pytest.fixture
def same(record):
    clean = record(STUDY).trials
    return lambda read: assert_frame_equal(read.trials[list(COLUMNS)], clean)


def psychopy(rows):
    """As Builder saves it: a row for the instructions, a slider for each loop, and None for no answer."""
    test = rows["phase"] == "generalization"
    trials = rows[["physical", "perceived", "shock"]].assign(
        cs=rows["role"].map({"CS+": "CSplus", "CS-": "CSminus", "TS": "GS"}),
        **{"acq.thisN": rows["trial"].where(~test), "test.thisN": rows["trial"].where(test)},
        **{
            "slider.response": rows["expectancy"].where(~test),
            "key.keys": rows["expectancy"].map("['{}']".format).where(test),
        },
    )
    table = pd.concat([pd.DataFrame({"welcome.started": [0.1], "slider.response": "None"}), trials])
    return table.assign(
        participant=rows["participant"].iloc[0], session="001", psychopyVersion="2025.1.1", **{"": ""}
    )


def test_a_folder_with_the_id_in_each_name(same, tmp_path):
    (tmp_path / "raw").mkdir()
    for person, rows in STUDY.groupby("participant"):
        rows.drop(columns="participant").to_csv(tmp_path / f"raw/fear_{person}_jan.csv", index=False)
    (tmp_path / "raw/notes.txt").write_text("nothing")
    same(
        read_record(
            tmp_path / "raw",
            mapping=write_mapping(tmp_path, SCALE + 'file_name = "fear_{participant}_*"', ""),
        )
    )
    with pytest.raises(FeargenError, match="does not fit the mapping's file_name"):
        read_record(
            tmp_path / "raw", mapping=write_mapping(tmp_path, SCALE + 'file_name = "x{participant}"', "")
        )


@pytest.mark.parametrize("table", [STUDY, RESTARTED], ids=["counting on", "counting anew"])
@pytest.mark.parametrize("pool", [False, True])
def test_one_persons_phases_in_several_files(record, same, table, pool):
    same(record({"test.csv": table[TEST], "learning.csv": table[~TEST]}, pool=pool))


def test_the_order_of_late_phases_is_never_guessed(record):
    files = {
        "a.csv": RESTARTED[~TEST],
        "b.csv": RESTARTED[TEST],
        "c.csv": RESTARTED[TEST].assign(phase="extinction"),
    }
    with pytest.raises(FeargenError, match="phase_order"):
        record(files)
    trials = record(files, 'phase_order = ["acquisition", "extinction", "generalization"]').trials
    assert list(trials["phase"].unique()) == ["acquisition", "extinction", "generalization"]
    assert list(trials["trial"]) == [*range(1, 65)] * 4


def test_a_forgotten_file_is_noted(record):
    files = {"test.csv": STUDY[TEST], "learning.csv": STUDY[~TEST & (STUDY["participant"] != "P03")]}
    assert record(files).notes == ["Participant P03 has no acquisition, unlike most others."]


def test_a_copy_of_a_file_is_no_second_phase(record):
    with pytest.raises(FeargenError, match="one ID in two sources"):
        record({"a.csv": STUDY, "copy.csv": STUDY})


def test_phases_as_ranges_of_trials(record, same):
    table = STUDY.drop(columns="phase")
    same(record(table, '[phase_trials]\nacquisition = "1-16"\ngeneralization = ["17 – 39", 40]'))
    with pytest.raises(FeargenError, match="holds trial 40"):
        record(table, '[phase_trials]\nacquisition = "1-16"\ngeneralization = "17-39"')


def test_ignored_rows_are_counted(record):
    read = record(
        STUDY.assign(phase=STUDY["phase"].mask(STUDY["trial"] > 38, "pain")), '[phases]\nignore = "pain"'
    )
    assert read.notes == ["lab.csv: the mapping ignores 8 row(s) by their phase."]


def test_a_cs_plus_that_depends_on_the_arm(record, same):
    arm = np.where(STUDY["participant"].isin(["P02", "P04"]), "large", "small")
    table = STUDY.drop(columns="role").assign(stimulus="S" + STUDY["physical"].astype(str), arm=arm)
    roles = '[roles]\n"CS+" = { small = "S50", large = "S120" }\n"CS-" = { small = "S120", large = "S50" }'
    same(record(table, roles))
    with pytest.raises(FeargenError, match=r"has no S12, .* of arm large"):
        record(table, roles.replace('large = "S120"', 'large = "S12"'))


def test_a_wide_table_of_trials(record, same):
    wide = STUDY.pivot(index="participant", columns="trial")
    wide.columns = [f"{measure}.{trial}" for measure, trial in wide.columns]
    same(record(wide.reset_index(), 'wide = "{measure}.{trial}"'))


def test_a_wide_table_of_stimuli(record):
    wide = pd.DataFrame(
        {
            "id": ["a", "b"],
            "S1_pre": [9, 8],
            "S2_pre": [3, 4],
            "S1_post": [7, 6],
            "S2_post": [2, 1],
            "age": 20,
        }
    )
    lines = 'only_phase = "generalization"\nwide = "S{stimulus}_{time}"\n'
    lines += '[columns]\nparticipant = "id"\n[roles]\n"CS+" = 1'
    trials = record(wide, lines).trials
    assert trials.loc[:3, ["role", "physical", "expectancy", "time", "age"]].to_numpy().tolist() == [
        ["CS+", 1, 9, "pre", 20],
        ["TS", 2, 3, "pre", 20],
        ["CS+", 1, 7, "post", 20],
        ["TS", 2, 2, "post", 20],
    ]
    with pytest.raises(FeargenError, match=r"row 3 under S2_post .*off the scale"):
        record(wide.assign(S2_post=[2, 11]), lines)


@pytest.mark.parametrize(
    "phases", ['acquisition = "Learning"\ngeneralization = "Test"', "acquisition = 1\ngeneralization = 2"]
)
def test_spss_by_its_labels_or_its_codes(same, tmp_path, phases):
    table = STUDY.assign(
        phase=1 + TEST,
        group=(STUDY["participant"] > "P02") + 1,
        age=np.where(STUDY["participant"] == "P01", 999, 20),
    )
    labels = {
        "phase": {1: "Learning", 2: "Test"},
        "shock": {0: "none", 1: "given"},
        "group": {1: "patient", 2: "control"},
        "expectancy": {point: f"{point} points" for point in range(1, 11)},
    }
    pyreadstat.write_sav(
        table, tmp_path / "lab.sav", variable_value_labels=labels, missing_ranges={"age": [999]}
    )
    read = read_record(tmp_path / "lab.sav", mapping=write_mapping(tmp_path, body=f"[phases]\n{phases}"))
    same(read)
    assert read.variables.values("group").tolist() == ["patient", "patient", "control", "control"]
    assert read.variables.values("age").tolist() == [20] * 3
    (tmp_path / "lab.sav").write_bytes((tmp_path / "lab.sav").read_bytes()[:300])
    with pytest.raises(FeargenError, match="damaged"):
        read_record(tmp_path / "lab.sav")


def test_a_worksheet_of_covariates(record, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        for name, score in (("before", 40), ("after", 30)):
            pd.DataFrame({"id": ["P01"], "stai": score}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(FeargenError, match=r"before, after.*\[covariates\]"):
        record(STUDY, covariates=tmp_path / "people.xlsx")
    assert record(STUDY, '[covariates]\nsheet = "after"', covariates=tmp_path / "people.xlsx").people[
        "stai"
    ].tolist() == [30]


def test_psychopy_from_a_draft_that_lacks_only_the_scale(same, tmp_path):
    (tmp_path / "data").mkdir()
    for person, rows in STUDY.groupby("participant"):
        psychopy(rows).to_csv(tmp_path / f"data/{person}_task.csv", index=False, encoding="utf-8-sig")
    draft = tmp_path / "draft" / "lab.toml"
    result = CliRunner().invoke(command_line(), ["mapping", str(tmp_path / "data"), "--out", str(draft)])
    assert result.output.count("\n  - ") == 1
    with pytest.raises(FeargenError, match="on which scale"):
        read_trials(tmp_path / "data", mapping=draft)
    draft.write_text(draft.read_text("utf-8").replace("# scale = [?, ?]", SCALE), "utf-8")
    same(read_record(tmp_path / "data", mapping=draft))
    with pytest.raises(FeargenError, match="not overwritten"):
        draft_mapping(tmp_path / "data", draft)


def test_a_draft_finds_ids_in_names_and_trials_that_count_anew(same, tmp_path):
    paths = [tmp_path / f"task_{person}.csv" for person in STUDY["participant"].unique()]
    for path, (_, rows) in zip(paths, RESTARTED.groupby("participant"), strict=True):
        rows.drop(columns="participant").rename(columns={"expectancy": "Rating"}).to_csv(
            path, index=False, sep=";"
        )
    draft_mapping(paths, draft := tmp_path / "draft" / "lab.toml")
    draft.write_text(SCALE + draft.read_text("utf-8"), "utf-8")
    same(read_record(paths, mapping=draft))


def test_a_draft_finds_the_phase_in_a_name_and_asks_for_an_id_that_it_cannot_find(same, tmp_path):
    (tmp_path / "raw").mkdir()
    for (person, phase), rows in RESTARTED.groupby(["participant", "phase"]):
        rows.drop(columns=["participant", "phase"]).to_csv(
            tmp_path / f"raw/{person}_task-{phase[:3]}.csv", index=False
        )
    draft_mapping(tmp_path / "raw", draft := tmp_path / "draft" / "lab.toml")
    draft.write_text(SCALE + draft.read_text("utf-8"), "utf-8")
    same(read_record(tmp_path / "raw", mapping=draft))
    assert "the column with the ID." in draft_mapping(
        tmp_path / "raw/P01_task-acq.csv", tmp_path / "one.toml"
    )
