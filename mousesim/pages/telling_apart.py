"""The part of a report that says whether a classifier can tell a run's mice from the others."""

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

from mousesim.pages.drawing import INK, MODEL, labelled
from mousesim.pages.panels import grid
from mousesim.pages.progress import Source
from mousesim.pages.tables import Table, estimate
from mousesim.runs.tasks import with_role
from mousesim.stats import measures
from mousesim.stats.sessions import Describe, Session
from mousesim.stats.telling_apart import (
    MAX_MICE,
    MIN_MICE,
    SESSIONS,
    Verdict,
    sessions_of,
    tell_apart,
)

_GROUPS, _LISTED, _DRAWN = 4, 8, 4
CAPTION = "The features that differ most, as the share of sessions below each value."
TOO_FEW = (
    f"Sessions are not told apart: that takes {MIN_MICE} mice on each side, with sessions of "
    "100 trials."
)


def suits(source: Source) -> bool:
    """Whether its trials have a choice of two sides, and an outcome."""
    names = [with_role(source.run.roles, role) for role in ("choice", "outcome")]
    if not all(names):
        return False
    first = next(source.run.by_mouse())
    choice, won = (first[own[0]] for own in names)
    return choice.dtype.kind in "if" and choice.isin([-1, 0, 1]).all() and won.dtype.kind in "bif"


def _mice(source: Source, pooled: bool) -> dict[str, list[list[Session]]]:
    found: dict[str, list[list[Session]]] = defaultdict(list)
    for trials in source.run.by_mouse():
        group = "" if pooled else trials.group.iloc[0]
        if (group in found or len(found) < _GROUPS) and len(found[group]) < MAX_MICE:
            found[group].append(sessions_of(measures.judged(source.task, trials), source.run.roles))
    return found


def verdicts(own: Source, other: Source, more: Describe | None) -> dict[str, Verdict]:
    """For the run's first groups, each against all the other mice."""
    (others,) = _mice(other, True).values()
    found = {own.label(k): tell_apart(mice, others, more) for k, mice in _mice(own, False).items()}
    return {name: verdict for name, verdict in found.items() if verdict}


def scores(found: dict[str, Verdict], other: str) -> Table:
    kinds = list(dict.fromkeys(kind for own in found.values() for kind in own.scores.index))
    rows = []
    for name, own in found.items():
        aucs = own.scores.reindex(kinds).rename(columns={"auc": "mean"})
        cells = [estimate(auc, missing="–") for _, auc in aucs.iterrows()]
        rows.append([name, *cells, own.gaps.index[0]])
    note = (
        f"How well a classifier tells a group's sessions from those of {other}, in mice that it "
        "has not seen: 0.5 is not at all, and 1 is always. The 95% intervals are across mice. It "
        f"reads up to {SESSIONS} sessions a mouse, all for the same number of trials."
    )
    header = ["Group", *(f"AUC from {kind}" for kind in kinds), "Most telling"]
    return Table("Can they be told apart?", note, header, rows)


def giveaways(found: dict[str, Verdict], other: str) -> Table:
    def quartiles(values: Any) -> str:
        return "{:.3g} [{:.3g}, {:.3g}]".format(*values.quantile([0.5, 0.25, 0.75]).round(3) + 0)

    rows = [
        [name, feature, *(quartiles(own.features[feature][side]) for side in (0, 1)), f"{gap:.2f}"]
        for name, own in found.items()
        for feature, gap in own.gaps[:_LISTED].items()
    ]
    note = (
        "Medians of sessions, with quartiles. The gap is the largest difference between the two "
        "shares of sessions below any one value. A mouse's sessions are alike, so a gap can "
        "be large by chance: go by the AUC."
    )
    return Table("What gives them away", note, ["Group", "Feature", "Its own", other, "Gap"], rows)


def figure(found: dict[str, Verdict], other: str) -> Figure:
    made, axes = grid(_DRAWN * len(found), _DRAWN, (2.8, 2.3))
    for row, (name, own) in enumerate(found.items()):
        for ax, feature in zip(axes[row * _DRAWN :], own.gaps.index[:_DRAWN], strict=False):
            labelled(ax, feature, "Share of sessions")
            for side, label, colour in [(0, name, MODEL), (1, other, INK)]:
                ax.ecdf(own.features[feature][side].dropna(), color=colour, label=f" {label}")
        axes[row * _DRAWN].legend(handlelength=1.4)
    return made
