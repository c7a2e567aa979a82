"""The chart: on each workload, how many times as fast as the fastest peer gradtape is."""

from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from benchmarks.contenders import CONTENDERS
from benchmarks.results import COMPARISONS, speedups

# The background is transparent, so these have to stand out from both white and near black.
INK, FASTER, SLOWER = "#757b85", "#2f81f7", "#d9730d"
STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    "font.size": 10,
    "svg.hashsalt": "",  # keeps the file the same for the same figures
}


def _panel(axes, title, workloads, compared):
    ratios = [ratio for _, ratio in compared.values()]
    for y, workload in enumerate(workloads):
        label, end = "not compiled or not measured", 1
        if workload in compared:
            peer, ratio = compared[workload]
            axes.barh(y, ratio - 1, 0.66, left=1, color=FASTER if ratio >= 1 else SLOWER)
            label, end = f"{ratio:.2f}  {CONTENDERS[peer].label}", max(ratio, 1)
        axes.annotate(label, (end, y), (5, 0), textcoords="offset points", va="center")
    if ratios:
        title += f"\ngeometric mean {geometric_mean(ratios):.2f}, worst {min(ratios):.2f}"
    axes.set_title(title, loc="left", fontsize=11)
    axes.set_xscale("log")
    axes.set_xlim(min([1, *ratios]) / 1.5, max([2, *ratios]) * 4)  # with room for the labels
    axes.xaxis.set(major_locator=LogLocator(2), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("times as fast as the peer named")
    axes.axvline(1, color=INK, linewidth=1)
    axes.set_yticks(range(len(workloads)), workloads)
    axes.set_ylim(len(workloads) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def draw(results, path):
    with matplotlib.rc_context(STYLE):
        figure = Figure((10, 1.3 + 0.27 * len(results)), layout="constrained")
        panels = figure.subplots(1, len(COMPARISONS), sharey=True)
        for axes, (title, sides) in zip(panels, COMPARISONS.items()):
            _panel(axes, title, list(results), speedups(results, *sides))
        figure.savefig(path, transparent=True, metadata={"Date": None})
