"""Figures and HTML reports."""

from typing import TYPE_CHECKING, Any

from mousesim.report.runs import write_report

if TYPE_CHECKING:
    from mousesim.studies.paper import reproduce_paper

__all__ = ["reproduce_paper", "write_report"]


def __getattr__(name: str) -> Any:
    if name != "reproduce_paper":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mousesim.studies.paper import reproduce_paper  # and with it all that simulates

    return reproduce_paper
