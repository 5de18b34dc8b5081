"""Figures and HTML reports."""

from mousesim.report.overview import write_report
from mousesim.report.paper import reproduce_paper

__all__ = ["reproduce_paper", "write_report"]
