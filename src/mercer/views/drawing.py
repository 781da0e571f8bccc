"""What all the plots share."""

import io

from matplotlib.figure import Figure

BLUE, RED, GREY = "#2166ac", "#c0392b", "#8a94a0"


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been loaded."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()
