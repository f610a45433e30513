"""Telling fitted mixture models apart in a figure."""

from collections.abc import Iterable, Sequence

from feargen.analysis.figures.style import MODEL_NAMES, Look, literal, series_look
from feargen.analysis.mixture.results import MixtureFit
from feargen.errors import FeargenError, TooLittleDataError, name_some


def check_converged(fit: MixtureFit) -> None:
    if not fit.converged:
        raise TooLittleDataError(f"The {fit.spec.name} fit has not converged, so only plot_traces draws it.")


def looks(fits: Sequence[MixtureFit], names: Sequence[str] | None = None) -> list[Look]:
    """How to tell these fits apart. Refuses one that has not converged, whose figure would mislead."""
    if not fits:
        raise FeargenError("Give at least one result of fit_mixture to draw.")
    for fit in fits:
        check_converged(fit)
    if names:
        return [series_look(literal(name, 30), index) for index, name in enumerate(names)]
    # A model keeps its look in every figure, with or without the other.
    order = list(MODEL_NAMES)
    return [series_look(MODEL_NAMES[fit.spec.name], order.index(fit.spec.name)) for fit in fits]


def chosen_people(fits: Sequence[MixtureFit], people: Iterable[str] | None) -> list[str]:
    chosen = fits[0].data.participants if people is None else [str(person) for person in people]
    for fit in fits:
        if absent := sorted(set(chosen) - set(fit.data.participants)):
            raise FeargenError(f"The {fit.spec.name} fit has no participant {name_some(absent)}.")
    if not chosen:
        raise TooLittleDataError("There is nobody to draw.")
    return chosen
