"""Tables of `participant, d, y[, u]`, which hold each person's gradient and no trials."""

import numpy as np
import pandas as pd

from feargen.analysis.tables.conversion import ratings_on_scale
from feargen.analysis.tables.layouts import GRADIENT_COLUMNS
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.pooling import check_size
from feargen.analysis.tables.schema import FILE, ROW, in_order
from feargen.analysis.tables.sheet import Sheet


def to_means(sheet: Sheet, mapping: Mapping) -> pd.DataFrame:
    """Those columns, then any others, ordered by participant and `d`."""
    participant, d, y = used = [str(sheet.find(name)) for name in GRADIENT_COLUMNS]
    sheet = sheet.with_codes(used).read_by(mapping.decimal, mapping.missing, mapping.missing_in)
    table = pd.DataFrame({"participant": sheet.participants(participant)})
    check_size(table)
    lowest, highest = mapping.scale or (-np.inf, np.inf)
    ratings = ratings_on_scale(sheet, y, lowest, highest, mapping)
    columns = {
        "d": sheet.read_by(mapping.decimal).numbers(d, required=True),  # A d of 0 or -1 is no missing value.
        "y": lowest + highest - ratings if mapping.reverse else ratings,
        **{column: sheet.numbers_or_text(column) for column in sheet.others(used)},
        FILE: sheet.short_name,
        ROW: sheet.cells.index,
    }
    table = pd.concat([table, pd.DataFrame(columns)], axis="columns")
    return in_order(table.rename(columns={sheet.find("u"): "u"}), "d")
