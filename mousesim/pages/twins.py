"""The part of a fit's report that sets mice beside their twins, which the task fills."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from mousesim.pages import fit_figures
from mousesim.pages.tables import MEANS, Table, estimate
from mousesim.stats.groups import LEVEL, adjust, compare_paired
from mousesim.stats.scales import Limits, limits_of

AGREEMENT = "agreement", "Mice and twins", "A dot for each mouse."
BESIDE = "Dots are the mouse, and lines the mean of its twins."


def _differences(statistics: dict[str, pd.DataFrame], limits: Callable[[str], Limits]) -> Table:
    each = [compare_paired(own.twin, own.real, limits(name)) for name, own in statistics.items()]
    tests = adjust(pd.DataFrame(each))
    rows = [
        [
            name,
            f"{own.real.mean():.3g}",
            f"{own.twin.mean():.3g}",
            estimate(test.rename({"difference": "mean"}), digits=None, missing="–"),
            "differs" * bool(test.p_adjusted < LEVEL),
        ]
        for (name, own), (_, test) in zip(statistics.items(), tests.iterrows(), strict=True)
    ]
    note = (
        "Means across mice, on the trials that they were fitted to. With six mice there is a "
        "paired 95% interval, and a row differs if Holm's p is below 0.05."
    )
    return Table(
        "How close the twins are", note, ["", "Mice", "Twins", "Twins less mice", ""], rows
    )


@dataclass
class TwinReport:
    """`twins` and `curves` are the fit's. Only the mice in `shown` get panels of their own.

    Its `profiles` are the task's `measure_curves`: `mouse`,
    the axes' `x_label` and `y_label`, `x`, `real` and `twin`. Its `examples` are a session each of
    a few mice: `mouse`, `session`, `trial`, the task's columns and the model's `p_right`.
    """

    twins: pd.DataFrame
    curves: pd.DataFrame
    shown: list[str]
    profiles: pd.DataFrame = field(default_factory=pd.DataFrame)
    examples: pd.DataFrame = field(default_factory=pd.DataFrame)
    limits: Callable[[str], Limits] = limits_of  # the range of each statistic and curve
    tables: list[Table] = field(default_factory=list)
    figures: list[tuple[Figure, str, str, str]] = field(default_factory=list)

    def add_figure(self, figure: Figure | None, name: str, title: str, caption: str = "") -> None:
        if figure is not None:
            self.figures.append((figure, name, title, caption))

    def add_general(self) -> None:
        statistics = dict(list(self.twins.groupby("statistic", sort=False)))
        if not statistics:
            return
        self.tables.append(_differences(statistics, self.limits))
        if len(self.profiles.dropna()):
            alone = self.profiles.mouse.nunique() == 1
            caption = "The mouse, and the mean of its twins." if alone else MEANS
            figure = fit_figures.profiles(self.profiles, self.limits)
            self.add_figure(figure, "profiles", "Behaviour", caption)
        self.add_figure(fit_figures.agreement(statistics), *AGREEMENT)
        if len(curves := self.curves[self.curves.mouse.isin(self.shown)]):
            self.add_figure(fit_figures.curves(curves), "choices", "Each mouse's choices", BESIDE)
