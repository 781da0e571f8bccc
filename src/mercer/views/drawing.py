"""What the plots share."""

import io
import textwrap
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from mercer.views.wording import plain
from mercer.writing import save_figure

BLUE, RED, GREY = "#2166ac", "#c0392b", "#8a94a0"
_WIDTH = 10.5  # inches
_TITLE_WIDTH = 110  # the characters that fit in that


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been loaded."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def titled(headline: str, height: float) -> Picture:
    figure = Picture(figsize=(_WIDTH, height), dpi=100, layout="constrained")
    figure.suptitle(textwrap.fill(plain(headline), _TITLE_WIDTH), fontweight="bold", parse_math=False)
    return figure


def saved(figure: Figure, path: str | PathLike[str] | None) -> Figure:
    if path is not None:
        save_figure(figure, Path(path))
    return figure


def unframe(*panels: Axes) -> None:
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)


def draw_matrix(axes: Axes, matrix: NDArray[Any], **placing: Any) -> None:
    """White is zero, blue is positive and red is negative."""
    size = float(np.abs(matrix).max()) or 1.0
    if matrix.min() < 0:
        image = axes.imshow(matrix, cmap="RdBu", vmin=-size, vmax=size, **placing)
    else:
        image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=size, **placing)
    axes.figure.colorbar(image, ax=axes, shrink=0.85)


def eigenvalues(matrix: NDArray[Any], kind: str) -> NDArray[Any]:
    """Rising, and none negative if it is valid. A variogram's are those of −Γ on weights that sum to zero."""
    if kind == "variogram":
        centring = np.eye(len(matrix)) - 1 / len(matrix)
        matrix = -centring @ matrix @ centring
    return np.linalg.eigvalsh((matrix + matrix.T) / 2)
