"""`mercer demo`."""

from pathlib import Path
from typing import Annotated

import typer

EXPERIMENTS = ("feature_maps", "validity", "regression", "components")


def demo(
    plot: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save a PNG of each experiment here.")] = None,
) -> None:
    """Reproduce the lecture's experiments: feature maps, validity, kernel ridge and PCA."""
    from mercer import demonstrations
    from mercer.views import demo_tables
    from mercer.views.terminal import console, plain

    out = console()
    results = {name: getattr(demonstrations, name)() for name in EXPERIMENTS}
    for name, result in results.items():
        for part in getattr(demo_tables, name)(result):
            out.print(part, soft_wrap=False)
            out.print()
    if plot is not None:
        from mercer.views import demo_plots

        plot.mkdir(parents=True, exist_ok=True)
        for name, result in results.items():
            getattr(demo_plots, name)(result).savefig(path := plot / f"{name}.png", dpi=120)
            out.print(plain(f"Saved {path}"))
