"""Set our tables beside those that benchmarks/factors.R writes."""

import re

import numpy as np
import pandas as pd


def differences(ours, folder):
    """The largest relative difference in each column that R gives."""
    models = ours["models"].query("method == 'REML'")[["model", "method", "formula", "minus_2_loglik"]]
    contrasts = ours["contrasts"].query("analysis == 'generalization'")
    contrasts = contrasts[(contrasts["kind"] == "everyone") | (contrasts["family"] == "u at each stimulus")]
    tables = {
        "anova": (ours["anova"], ["grouping", "effect"]),
        "contrasts": (contrasts, ["family"]),
        "coefficients": (ours["coefficients"].merge(models), ["formula", "term"]),
        "model_tests": (ours["model_tests"].merge(models), ["formula", "term"]),
    }
    found = {}
    for name, (table, keys) in tables.items():
        theirs = _keyed(pd.read_csv(folder / f"{name}.csv"), keys)
        own = _keyed(table, keys).loc[theirs.index]
        for column in theirs:
            # An estimate near 0 is judged against its standard error, and an F against 1.
            floor = {"estimate": theirs.get("se"), "F": 1}.get(column, 1e-300)
            size = np.abs(own[column] - theirs[column]) / np.maximum(theirs[column].abs(), floor)
            found[f"{name}.{column}"] = size.max(skipna=False)
    return found


def _keyed(table, keys):
    """Indexed so that R's "d:a2:u" is our "d:u:a[2]", and the rows of a family keep their order."""
    plain = table[keys].map(lambda text: ":".join(sorted(re.sub(r"[\[\]]", "", text).split(":"))))
    plain = plain.replace("−", "-", regex=True)
    plain["nth"] = plain.groupby(keys).cumcount()
    return table.drop(columns=keys).set_axis(pd.MultiIndex.from_frame(plain))
