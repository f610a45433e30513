"""Choose the covariate of the gradient models."""

import pandas as pd

from feargen.analysis.gradients.between import is_number
from feargen.analysis.gradients.notes import name_people
from feargen.analysis.gradients.repeated_measures import median_split
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import FeargenError, name_some, note

FEW_VALUES = 5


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
            f"There is no {u.name} for {name_people(missing)}. All tests leave them out, so that the "
            f"models can be compared: {len(u)} people remain."
        )
    if factor or u.dtype == bool:
        return as_groups(u)
    if is_number(u) and 2 < u.nunique() <= FEW_VALUES:
        note(f"{u.name} has only {u.nunique()} values, and counts as a number. For groups, add --factor.")
    return u


def as_groups(u: pd.Series) -> pd.Series:
    """Values as the names of groups, so 2.0 is "2"."""
    return u.map("{:.15g}".format) if pd.api.types.is_float_dtype(u) else u.astype(str)


def as_compared(u: pd.Series) -> pd.Series:
    """The covariate outside the mixed models, where a number with two values is two groups."""
    if is_number(u) and u.nunique() > 2:
        return u
    return as_groups(u).astype(pd.CategoricalDtype(as_groups(u.sort_values()).unique()))


def as_shown(u: pd.Series) -> pd.Series:
    """The groups that a figure can show: a number is split at its median, as evenly as ties allow."""
    if not is_number(u):
        return u
    halves = min(
        (split_at_median(u, high) for high in (True, False)), key=lambda each: each.value_counts().max()
    )
    return halves.cat.rename_categories(lambda half: f"{half} {u.name}")


def split_at_median(u: pd.Series, median_goes_high: bool) -> pd.Series:
    codes = median_split(u.to_numpy(), median_goes_high=median_goes_high)
    return pd.Series(pd.Categorical.from_codes(codes, ["low", "high"]), u.index, name=u.name)


def _default_name(variables: PersonVariables) -> str | None:
    in_file = list(variables.file.columns)
    if len(in_file) == 1:
        return str(in_file[0])
    u = variables.find("u")
    if in_file and not u:
        note(f"No covariate is used. Choose one of {name_some(in_file, 20)} with --covariate.")
    return u
