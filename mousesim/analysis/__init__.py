"""Analyses: tables in, tables out, for real and simulated mice alike."""

from mousesim.analysis.behaviour import by_contrast, psychometric

__all__ = ["by_contrast", "psychometric"]
