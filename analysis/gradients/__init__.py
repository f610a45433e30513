"""Gradients and the other phases: ANOVAs, contrasts, shape, indices, mixed models and curves."""

from feargen.analysis.gradients.cells import TEST
from feargen.analysis.gradients.data import gradient_table
from feargen.analysis.gradients.fits import fit_model
from feargen.analysis.gradients.methods import methods_text
from feargen.analysis.gradients.results import GradientResults, save_outcomes
from feargen.analysis.gradients.run import fit_gradients, outcome_names

__all__ = [
    "TEST",
    "GradientResults",
    "fit_gradients",
    "fit_model",
    "gradient_table",
    "methods_text",
    "outcome_names",
    "save_outcomes",
]
