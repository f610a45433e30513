import pytest

from feargen.analysis.tables import read_record, read_trials
from tests.tables.samples import MAPPING, as_text, write_mapping


@pytest.fixture
def read(tmp_path):
    """Save text, bytes or rows as a table, and read it with the sample's mapping."""

    def read(content=None, *, name="lab.csv", top="scale = [1, 10]", body=MAPPING):
        content = content if isinstance(content, str | bytes) else as_text(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_trials(tmp_path / name, mapping=write_mapping(tmp_path, top, body))

    return read


@pytest.fixture
def record(tmp_path):
    """Save tables as CSV, and read them with a mapping of these lines and the scale of 1 to 10."""

    def record(tables, lines="", *, scale="scale = [1, 10]", **options):
        tables = tables if isinstance(tables, dict) else {"lab.csv": tables}
        for name, table in tables.items():
            table.to_csv(tmp_path / name, index=False)
        paths = [tmp_path / name for name in tables]
        return read_record(paths, mapping=write_mapping(tmp_path, scale, lines), **options)

    return record
