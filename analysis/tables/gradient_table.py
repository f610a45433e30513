"""Tables of `participant, d, y[, u]`, which hold each person's gradient and no trials."""

import pandas as pd

from feargen.analysis.tables.layouts import GRADIENT_COLUMNS
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.pooling import check_size
from feargen.analysis.tables.schema import in_order
from feargen.analysis.tables.sheet import Sheet


def to_means(sheet: Sheet, mapping: Mapping) -> pd.DataFrame:
    """Those columns, then any others, ordered by participant and `d`."""
    sheet = sheet.read_by(mapping.decimal, mapping.missing)
    participant, d, y = (str(sheet.find(name)) for name in GRADIENT_COLUMNS)
    columns = {
        "participant": sheet.participants(participant),
        "d": sheet.numbers(d, required=True),
        "y": sheet.numbers(y),
    }
    table = pd.DataFrame(columns | sheet.covariates([participant, d, y]))
    check_size(table)
    return in_order(table.rename(columns={sheet.find("u"): "u"}), "d")
