"""Draws the ratios that harness.compare recorded: chart.py RESULTS.jsonl CHART.svg."""

import json
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


def main(results, chart):
    rows = [json.loads(line) for line in Path(results).read_text().splitlines()]
    # A target below 1 bounds our own overhead and compares with no other library.
    rows = [row for row in rows if row["target"] >= 1]
    names, ratios, targets = ([row[key] for row in rows] for key in ("name", "ratio", "target"))
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tensorwell"})
    figure = Figure(figsize=(8, 0.9 + 0.26 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, ratios, color="#4878a8")
    axes.scatter(targets, names, marker="|", s=160, color="black", label="target", zorder=3)
    for name, ratio, target in zip(names, ratios, targets, strict=True):
        axes.text(max(ratio, target) * 1.04, name, f"{ratio:.1f}x", va="center", fontsize=9)
    axes.set(xscale="log", xlim=(0.5, max(ratios) * 1.4), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xticks([1, 2, 5, 10, 20], ["1x", "2x", "5x", "10x", "20x"])
    axes.set_xlabel("speed over the fastest peer, one thread each")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
