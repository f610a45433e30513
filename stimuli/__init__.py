"""Stimuli and their dimension, rating scales and sounds, apart from any display."""

from feargen.stimuli.scales import RatingScale

__all__ = ["RatingScale"]
