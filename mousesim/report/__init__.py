"""Figures and HTML reports."""

from mousesim.report.runs import write_report
from mousesim.studies.paper import reproduce_paper

__all__ = ["reproduce_paper", "write_report"]
