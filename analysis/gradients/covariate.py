"""Choose the covariate of the gradient models."""

import pandas as pd

from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import FeargenError, name_some, note


def choose_covariate(
    variables: PersonVariables, name: str | None, factor: bool, people: pd.Index
) -> pd.Series | None:
    """The covariate of those `people` who have it: floats, or text for groups. None if there is none."""
    name = name or _default_name(variables)
    if name is None:
        if factor:
            raise FeargenError("--factor needs a covariate. Name it with --covariate.")
        return None
    u = variables.values(name).reindex(people).dropna()
    if u.nunique() < 2:
        note(f"Analyses with the covariate are left out: {u.name} is empty or does not differ.")
        return None
    if len(missing := people.difference(u.index, sort=False)):
        note(
            f"Participant {name_some(missing, 40)} has no {u.name} and is left out of the ANOVA and of all "
            f"the mixed models, so that these can be compared: {len(u)} people remain.",
        )
    return as_groups(u) if factor or u.dtype == bool else u


def as_groups(u: pd.Series) -> pd.Series:
    """Values as the names of groups, so 2.0 is "2"."""
    return u.map("{:.15g}".format) if pd.api.types.is_float_dtype(u) else u.astype(str)


def _default_name(variables: PersonVariables) -> str | None:
    in_file = list(variables.file.columns)
    if len(in_file) == 1:
        return str(in_file[0])
    u = variables.find("u")
    if not u:
        choice = f" ({name_some(in_file, 20)})" if in_file else ""
        note(f"Models 3, 6 and 7 are left out: they need a covariate, named with --covariate{choice}.")
    return u
