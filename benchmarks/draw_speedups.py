"""Draws the README's chart from the tables of docs/performance.md, so that each figure stands once."""

import re
import statistics
from pathlib import Path

import matplotlib
from matplotlib import figure

DOCS = Path(__file__).parents[1] / "docs"
# By the heading of its table, each panel's title and colour.
PANELS = {
    "All operators": ("Every entry of PyTorch's operator database", "#3c7a4b"),
    "Operators": ("Chosen operators", "#b5651d"),
    "Programs": ("Whole programs", "#2b6a8f"),
}


def speedups(heading):
    """From the first table under a heading: each row's name, and the mean of the figures in its second column."""
    section = (DOCS / "performance.md").read_text(encoding="utf-8").partition(f"## {heading}\n")[2]
    if not section:
        raise SystemExit(f"docs/performance.md has no heading {heading!r}")
    rows = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    cells = [row.strip("| ").split(" | ") for row in rows]
    return {name.strip("`"): statistics.geometric_mean(map(float, figures.split(","))) for name, figures, *_ in cells}


def main():
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speedups", "font.size": 9})
    chart = figure.Figure((8, 3.9), layout="constrained")
    first, *others = PANELS
    panels = chart.subplot_mosaic([[first, first], others], sharex=True, height_ratios=(1, 3))
    for heading, (title, colour) in PANELS.items():
        axes = panels[heading]
        names, ratios = zip(*sorted(speedups(heading).items(), key=lambda pair: pair[1]), strict=True)
        axes.bar_label(axes.barh(names, ratios, color=colour), fmt="%.1fx", padding=2)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.margins(x=0.15)
        axes.tick_params(labelbottom=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title)
    chart.supxlabel("Speed-up over PyTorch, as a geometric mean", fontsize="medium")
    chart.savefig(DOCS / "speedups.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
