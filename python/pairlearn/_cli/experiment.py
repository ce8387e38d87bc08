"""`experiment`: a table and a figure for one of the named experiments."""

from argparse import Namespace

from .. import experiments, plot
from .._base.files import as_path, replacing
from ..experiments._catalogue import summary
from .output import say, show
from .paths import check_outputs


def experiment(arguments: Namespace) -> int:
    pyplot = plot._pyplot()  # if it is missing, say so before the long part
    pyplot.switch_backend("agg")
    name, folder = arguments.name, as_path(arguments.output)
    table, picture = folder / f"{name}.csv", folder / f"{name}.png"
    check_outputs({"the table": table, "the figure": picture}, [])
    results = experiments.reproduce(
        name,
        quick=arguments.quick,
        data=arguments.data,
        n_jobs=arguments.jobs,
        cache=folder / "cells",
    )
    with replacing(table) as file:
        file.write(results.to_csv(index=False).encode())
    if results["failure"].notna().all():
        return 1
    figure = experiments.figure(name, results, data=arguments.data)
    with replacing(picture) as file:
        figure.savefig(file, format="png", dpi=130)
    pyplot.close(figure)
    show(summary(name, results), arguments.format, "means")
    say(f"{figure.get_suptitle()}. Wrote {folder / name}.csv and .png")
    return int(results["failure"].notna().any())
