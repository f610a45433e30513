"""A file as people save it gives the clean result, or a message that names the cause."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import formats, pooling, read_trials
from feargen.errors import FeargenError
from feargen.text_files import read_text
from tests.tables.samples import HEADER, ROWS, as_text, changed, write_mapping

CLEAN = as_text()
BELGIAN = as_text(separator=";").replace(".", ",")
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": as_text(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "Belgian Excel": BELGIAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "quoted decimal commas": as_text([[cell.replace(".", ",") for cell in row] for row in ROWS]),
    "separator line": "sep=;\n" + BELGIAN,
    "title rows": "Study 3, rating; all subjects\nsubject,10\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "header repeated": as_text([*ROWS[:3], HEADER, *ROWS[3:]]),
    "remark below": CLEAN + "\nExported on Monday\n",
    "total below": CLEAN + "Total,,,,503,380,22.5,1,\n",
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("subject", "SUBJECT").replace("Acq", "acq").replace("CS+", "cs+"),
    "a group in another case": as_text(changed(3, "group", "PATIËNT")),
    "NA": CLEAN.replace(",,", ",NA,"),
    "#N/A": CLEAN.replace(",,", ",#N/A,"),
    "real minus": CLEAN.replace("CS-", "CS−"),
    "yes and no": as_text([[*row[:7], {"1": "TRUE", "0": "nee"}.get(row[7], ""), row[8]] for row in ROWS]),
    "ID kept as text": CLEAN.replace("007", '"=""007"""'),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_gives_the_clean_result(read, kind):
    assert_frame_equal(read(SAVED[kind], name="données.csv"), read(CLEAN), check_exact=True)


@pytest.mark.parametrize("text", ["Liège", "哆焕狈挥", "CS−", "µ ℃ №", "Ã"])
def test_utf8_is_never_taken_for_windows_text(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(f'name = "{text}"'.encode())
    assert read_text(tmp_path / "a.txt") == f'name = "{text}"'


def workbook(path, titles):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    for title in titles:
        sheet = book.create_sheet(title)
        for row in [["Ratings"], [], HEADER]:
            sheet.append(row)
        for row in ROWS:
            sheet.append([float(cell) if cell[:1].isdigit() else cell or None for cell in row])
            if row[0] == "007":
                sheet.cell(sheet.max_row, 1).number_format = "000"
    book.save(path)
    return path.read_bytes()


def test_workbook_is_read_as_excel_shows_it(read, tmp_path):
    assert_frame_equal(read(workbook(tmp_path / "a.xlsx", ["Data"]), name="a.xlsx"), read(CLEAN))


def test_two_sheets_with_trials_need_a_choice(read, tmp_path):
    content = workbook(tmp_path / "a.xlsx", ["Pilot", "Main"])
    with pytest.raises(FeargenError, match="sheets Pilot, Main"):
        read(content, name="a.xlsx")
    assert_frame_equal(read(content, name="a.xlsx", top='scale = [1, 10]\nsheet = "main"'), read(CLEAN))


def test_rds_with_factors_and_missing_values(read, tmp_path):
    read(CLEAN)
    text = dict.fromkeys(["subject", "part", "group"], "string[python]")
    frame = pd.read_csv(tmp_path / "lab.csv", dtype=text | {"cue": "category", "us": "Int32", "nr": "Int32"})
    rdata.write_rds(tmp_path / "lab.rds", frame)
    assert_frame_equal(read_trials(tmp_path / "lab.rds", mapping=write_mapping(tmp_path)), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLEAN.replace("81.3", "1.234"), 1.234),
        (BELGIAN.replace("81,3", "1,234"), 1.234),
        (BELGIAN.replace("81,3", "1.234"), 1234),
        (CLEAN.replace("81.3", '"1,234"'), 1234),
        (BELGIAN.replace("81,3", "1.234,5"), 1234.5),
        (CLEAN.replace("81.3", "−8.13e1"), -81.3),
    ],
)
def test_the_other_numbers_settle_a_mark(read, text, expected):
    assert read(text, top="scale = [1, 10]\nmeant = 'units'")["physical"].iloc[2] == expected


def test_a_list_in_another_column_does_not_make_thousands(read):
    text = as_text([["1", "1", "Acq", "CS+", "1.250", *"111", "1,3"], ["1", "2", "Acq", "CS-", "2", *"110a"]])
    with pytest.raises(FeargenError, match="thousands"):
        read(text)


def test_a_mark_that_nothing_settles_needs_the_mapping(read):
    text = as_text([["1", "1", "Acq", "CS+", "1,500", *"111a"], ["1", "2", "Acq", "CS-", "2,500", *"110a"]])
    with pytest.raises(FeargenError, match=r"rows 2 \('1,500'\).*thousands"):
        read(text)
    assert list(read(text, top='scale = [1, 10]\ndecimal = ","')["physical"]) == [1.5, 2.5]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        (",".join(HEADER), "a.csv", "no rows of data"),
        (CLEAN.replace("50.8,48", "50,8,48"), "a.csv", "row 2 has 10 cells"),
        (CLEAN.replace("patiënt", '"patiënt', 1), "a.csv", "row 2: a quotation mark"),
        (CLEAN[: CLEAN.rindex("0,4,0")], "a.csv", "row 7 has 6 cells"),
        (CLEAN.replace("group", "rating"), "a.csv", "more than one column named 'rating'"),
        ("Title\n\n" + as_text(changed(4, "seen", "about 7")), "a.csv", r"'seen', row 6 \('about 7'\)"),
        (as_text(changed(4, "subject", "")), "a.csv", "row 4 .*participant ID"),
        (np.random.default_rng(0).bytes(999), "a.csv", "not a text file"),
        (CLEAN, "a.xlsx", "not a workbook"),
        (CLEAN, "a.rds", "not an rds file"),
        (CLEAN, "a.dta", "Save it as CSV"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_the_message_names_the_cause(read, content, name, message):
    with pytest.raises(FeargenError, match=f"{name}.*{message}"):
        read(content, name=name)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(101_000_000)
    with pytest.raises(FeargenError, match="limit of 100 MB"):
        read_trials(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (formats, "MAX_COLUMNS"),
        (pooling, "MAX_ROWS"),
        (pooling, "MAX_PEOPLE"),
        (pooling, "MAX_TRIALS_A_PERSON"),
    ],
)
def test_counts_over_a_limit_are_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(FeargenError, match=r"limit (is|of) 1\b"):
        read()
