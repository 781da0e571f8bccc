"""`mercer demo`."""

from pathlib import Path

import click

from mercer.cli import options

EXPERIMENTS = ("feature_maps", "validity", "regression", "components")


@click.command()
@click.option("--plot", type=options.PATH, metavar="DIR", help="Also save a PNG of each experiment here.")
def demo(plot: Path | None) -> None:
    """Reproduce the lecture's experiments.

    They are on feature maps, validity, kernel ridge and PCA.
    """
    from mercer import demonstrations
    from mercer.views import demo_tables
    from mercer.views.terminal import console, plain
    from mercer.writing import check_output, save_figure

    pictures = {} if plot is None else {name: plot / f"{name}.png" for name in EXPERIMENTS}
    for path in pictures.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        check_output(path)
    out = console()
    results = {name: getattr(demonstrations, name)() for name in EXPERIMENTS}
    for name, result in results.items():
        for part in getattr(demo_tables, name)(result):
            out.print(part, soft_wrap=False)
            out.print()
    if pictures:
        from mercer.views import demo_plots

        for name, path in pictures.items():
            save_figure(getattr(demo_plots, name)(results[name]), path, dpi=120)
            out.print(plain(f"Saved {path}"))
