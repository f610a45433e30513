"""Numbers, tests and lists as a reader wants them. Templates use these as filters."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from feargen.analysis.figures.style import MODEL_NAMES, group_label
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.fits import clear_effects
from feargen.analysis.summaries.labels import recovered
from feargen.errors import name_some
from feargen.words import counted, listed

type Row = Mapping[str, Any]


def fixed(value: float, decimals: int = 2) -> str:
    if not math.isfinite(value):
        return ""
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def number(value: float) -> str:
    """Two decimals or so, and at least two significant digits."""
    if not math.isfinite(value):
        return "–"
    size = abs(value)
    decimals = 0 if size >= 100 or not size else 1 if size >= 10 else 2
    if 0 < size < 0.1:
        decimals = min(1 - math.floor(math.log10(size)), 6)
    return fixed(value, decimals)


def bounded(value: float, decimals: int = 2) -> str:
    """APA style drops the zero from a value that cannot exceed 1."""
    return re.sub(r"^(−?)0\.", r"\1.", fixed(value, decimals))


def p_value(p: float) -> str:
    if p < 0.001:
        return "< .001"
    # .0496 would be printed as .050 and called significant.
    return "> .999" if p > 0.999 else bounded(p, 4 if 0.0495 <= p < 0.05 else 3)


def degrees(value: float) -> str:
    return fixed(value, 0 if math.isclose(value, round(value, 0)) else 2).replace(",", "")


def interval(lower: float, upper: float, style: Callable[[float], str] = number) -> str:
    return "" if math.isnan(lower) else f"[{style(lower)}, {style(upper)}]"


def intervals(table: pd.DataFrame, lower: str, upper: str, of_shares: bool = False) -> list[str]:
    style = bounded if of_shares else number
    return [interval(*bounds, style) for bounds in zip(table[lower], table[upper], strict=True)]


def estimates(
    table: pd.DataFrame,
    centre: str = "mean",
    lower: str = "lower_95",
    upper: str = "upper_95",
    of_shares: bool = False,
) -> list[str]:
    """Each row's estimate with its interval."""
    style = bounded if of_shares else number
    pairs = zip(table[centre], intervals(table, lower, upper, of_shares), strict=True)
    return ["" if math.isnan(value) else f"{style(value)} {bounds}".strip() for value, bounds in pairs]


def effect_sizes(table: pd.DataFrame) -> list[str]:
    return [" ".join(_effect_size(row)) for row in table.to_dict("records")]


def _effect_size(test: Row) -> tuple[str, ...]:
    """Its name, its value and its interval, or nothing."""
    if math.isnan(test.get("effect_size", math.nan)):
        return ()
    name = test["effect_size_name"]
    style = fixed if name.startswith("d") else bounded
    return (
        name,
        style(test["effect_size"]),
        interval(test["effect_size_low"], test["effect_size_high"], style),
    )


def degrees_of_f(table: pd.DataFrame, first: str = "df1", second: str = "df2") -> list[str]:
    return [f"{degrees(a)}, {degrees(b)}" for a, b in zip(table[first], table[second], strict=True)]


def apa_p(test: Row) -> Markup:
    p = p_value(test["p"])
    subscript = Markup("<sub>Holm</sub>") if test.get("adjusted") else ""
    return Markup("<i>p</i>{} {}").format(subscript, p if p[0] in "<>" else f"= {p}")


def apa(test: Row) -> Markup:
    """A row of `findings`, as in "F(1.93, 57.2) = 18.80, p < .001, ηp² = .39, 90% CI [.22, .51]"."""
    if "F" in test:
        df = f"{degrees(test['df1'])}, {degrees(test['df2'])}"
        parts = [Markup("<i>F</i>({}) = {}").format(df, fixed(test["F"]))]
    else:
        parts = [Markup("<i>t</i>({}) = {}").format(degrees(test["df"]), fixed(test["t"]))]
    parts.append(apa_p(test))
    if "partial_eta_squared" in test:
        size, low, high = (bounded(test[key]) for key in ("partial_eta_squared", "eta_low_90", "eta_high_90"))
        parts += [Markup("η<sub>p</sub>² = {}").format(size), Markup("90% CI [{}, {}]").format(low, high)]
    elif effect := _effect_size(test):
        name, size, bounds = effect
        symbol = Markup("<i>d</i><sub>z</sub>") if name == "dz" else Markup("<i>{}</i>").format(name)
        parts.append(Markup("{} = {}").format(symbol, size))
        if bounds:
            parts.append(Markup("95% CI {}").format(bounds))
    return Markup(", ").join(parts)


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return number(value) if isinstance(value, float) else str(value)


def span(values: Iterable[float]) -> str:
    low, high = min(values := list(values)), max(values)
    return (f"{low:g}" if low == high else f"{low:g} to {high:g}").replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    return "" if math.isnan(share) else f"{share:.{decimals}%}"


def sentence_case(text: str) -> str:
    """Unlike `capitalize`, this leaves "CS+" and "STAI" alone."""
    return text[:1].upper() + text[1:]


def in_sentence(label: str) -> str:
    """ "Expectancy" becomes "expectancy", and "SCR" stays."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


def once(values: Iterable[Any]) -> list[Any]:
    """Blank out each value that repeats the one above it."""
    values = list(values)
    return ["" if index and value == values[index - 1] else value for index, value in enumerate(values)]


def prose(html: Markup) -> Markup:
    """Close up the line breaks with which a template lays out its sentences."""
    return Markup(re.sub(r" (?=[,.;:](?: |$)|\))", "", " ".join(html.split())))


def recovery(fit: MixtureFit) -> str:
    right = recovered(fit)
    return (
        f"The {model_name(fit)} recovers the true group of {right.sum()} of {len(right)} simulated people "
        f"({right.mean():.1%})."
    )


def model_name(fit: MixtureFit) -> str:
    """As in "the robust model"."""
    name = MODEL_NAMES[fit.spec.name].lower()
    return f"{name} with covariates" if fit.design.contrasts else name


def fit_name(key: str) -> str:
    """A key of `StudyAnalysis.all_fits` in words, as in "the robust model with covariates"."""
    if key == "retest":
        return "model of both sessions"
    model = key.removesuffix("-covariates")
    return MODEL_NAMES[model].lower() + ("" if model == key else " with covariates")


_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    *(fixed, number, bounded, p_value, degrees, interval, intervals, estimates, degrees_of_f, apa, span),
    *(percent, sentence_case, in_sentence, once, prose, model_name, group_label, counted, listed, name_some),
    *(apa_p, fit_name, effect_sizes, recovery, clear_effects),
)
FILTERS = {function.__name__: function for function in _FUNCTIONS} | {"model_title": MODEL_NAMES.get}
