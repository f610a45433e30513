"""Generalization gradients: the mixed models of Vanbrabant et al. (2015), the ANOVA, and indices."""

from feargen.analysis.gradients.data import gradient_table
from feargen.analysis.gradients.fits import fit_model
from feargen.analysis.gradients.results import GradientResults
from feargen.analysis.gradients.run import fit_gradients

__all__ = ["GradientResults", "fit_gradients", "fit_model", "gradient_table"]
