"""Every figure of the reports, as a function that returns a `matplotlib.figure.Figure`."""

from feargen.analysis.figures.checks import plot_disagreements, plot_person_checks, plot_predictive_check
from feargen.analysis.figures.curves import plot_group_curves, plot_mechanisms
from feargen.analysis.figures.gradient_models import plot_gradient_model
from feargen.analysis.figures.groups import plot_group_shares, plot_memberships, plot_threshold_sensitivity
from feargen.analysis.figures.observed import plot_acquisition, plot_curves, plot_gradients, plot_phases
from feargen.analysis.figures.parameters import (
    plot_effects,
    plot_person_rates,
    plot_population_rates,
    plot_traces,
)
from feargen.analysis.figures.ratings import plot_perception
from feargen.analysis.figures.recovery import plot_lambda_recovery, plot_recovery
from feargen.analysis.figures.style import save_figure

__all__ = [
    "plot_acquisition",
    "plot_curves",
    "plot_disagreements",
    "plot_effects",
    "plot_gradient_model",
    "plot_gradients",
    "plot_group_curves",
    "plot_group_shares",
    "plot_lambda_recovery",
    "plot_mechanisms",
    "plot_memberships",
    "plot_perception",
    "plot_person_checks",
    "plot_person_rates",
    "plot_phases",
    "plot_population_rates",
    "plot_predictive_check",
    "plot_recovery",
    "plot_threshold_sensitivity",
    "plot_traces",
    "save_figure",
]
