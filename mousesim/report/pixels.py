"""The report on the pixel study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.pages.page import Written, whole_report, write_report_page
from mousesim.pages.panels import grid, picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, p_value
from mousesim.pixels.study import Study
from mousesim.report import network_figures as figures
from mousesim.support import layout


def _filters(study: Study) -> Figure:
    figure, axes = grid(6 * len(study.pictures), 6, (1.35, 1.6))
    for row, (name, (frames, gradients)) in enumerate(study.pictures.items()):
        for i, (frame, gradient) in enumerate(zip(frames, gradients, strict=True)):
            most = np.abs(gradient).max() or 1
            axes[6 * row + 2 * i].imshow(frame[0], cmap="gray", vmin=0, vmax=255)
            axes[6 * row + 2 * i + 1].imshow(gradient[0], cmap="RdBu_r", vmin=-most, vmax=most)
        axes[6 * row].set_title(name.replace(", ", ",\n") + " (synthetic)", fontsize=6.5)
    for ax in axes:
        ax.set(xticks=[], yticks=[])
    return figure


def _invariance(study: Study) -> Figure:
    figure, axes = grid(study.predictivity.shape[1], 3, (2.6, 2.4))
    for ax, (region, scores) in zip(axes, study.predictivity.items(), strict=True):
        rho = scores.corr(study.invariance.invariance, "spearman")
        figures.invariance(scores, study.invariance, ax).sharey(axes[0])
        ax.set_title(f"Synthetic “{region}” voxels\nρ = {rho:.2f}")
    axes[0].autoscale()
    return figure


def _tables(study: Study) -> list[Table]:
    trained = [
        [n["game"], f"{n['steps']:,}", f"{n['accuracy_at_full_contrast']:.1%}"]
        for n in study.networks
    ]
    note = "In “background”, the other game, a light background means right."
    networks = Table("Networks", note, ["Game", "Steps", "Correct at full contrast"], trained)
    by_model = study.encoding.groupby(["model", "region"], sort=False)
    cells = by_model.r.mean().map("{:.2f}".format) + by_model.significant.mean().map(
        " ({:.0%})".format
    )
    wide: pd.DataFrame = cells.unstack(sort=False)
    header = ["Model", *(f"Synthetic {region}" for region in wide)]
    note = "Mean held-out r, and the share of voxels found at a false discovery rate of 5%."
    encoding = Table(
        "Encoding of synthetic voxels", note, header, wide.reset_index().values.tolist()
    )
    rows = [[r.layer, f"{r.accuracy:.1%}", p_value(r.p)] for r in study.decoding.itertuples()]
    note = "Balanced accuracy on held-out runs. The control networks are read at their dense layer."
    header = ["Features", "Synthetic actions decoded", "p"]
    return [networks, encoding, Table("Decoding of synthetic actions", note, header, rows)]


@whole_report
@styled()
def report_pixels(study: Study) -> Written:
    """Write `report/report.html` and its figures into the study's folder."""
    out, pictures = study.path / layout.REPORT, []
    own = study.encoding[study.encoding.model == "DQN"]
    for draw, table, title, caption in [
        (
            figures.decoding,
            study.decoding,
            "Synthetic actions",
            "From each layer and each control.",
        ),
        (figures.encoding, study.encoding, "Synthetic voxels, by model", "Means over each region."),
        (
            figures.layer_shares,
            own,
            "Synthetic voxels, by layer",
            "The shares add up to the DQN's r.",
        ),
        (
            figures.similarity,
            study.similarity,
            "What the layers resemble",
            "RSA, on about 200 frames.",
        ),
    ]:
        figure, (ax,) = grid(1, 1, (5.5, 2.7))
        draw(table, ax).set_title(title)
        pictures.append(picture(figure, out, draw.__name__, title, caption))
    caption = "The three frames that drive it most, each beside the gradient of its strongest unit."
    pictures.append(picture(_filters(study), out, "filters", "What a filter responds to", caption))
    caption = (
        "A dot for each live filter of the last convolution; the nuisance is the background. "
        "Filters are not independent, so ρ has no test, and means nothing where r is near 0."
    )
    pictures.append(picture(_invariance(study), out, "invariance", "Nuisance invariance", caption))
    lead = [
        "Every recording and action here is synthetic: this shows the method, and says nothing "
        "about a brain. The “visual” voxels were made from the background, the “task” voxels from "
        "the grating's side and place, and the “noise” voxels from nothing."
    ]
    return write_report_page(
        out, "A DQN against synthetic recordings", lead, _tables(study), pictures, [], {}
    )
