"""The time of one call for float32 normals, from 1 element to 2^28, by each way in and each peer.

Every side has its default threads and allocates its result, so this measures wall time.

    tests/bench/sizes.py [CHART.svg]
"""

import os
import re
import sys
from functools import partial
from pathlib import Path

import matplotlib as mpl
import numpy as np
import timing
import torch
from matplotlib.figure import Figure

import tensorwell

POWERS = range(0, 29, 2)
STYLES = {
    "tw.torch.randn, in process": {"color": "#0b8a6a", "marker": "D"},
    "tw.normal, in process": {"color": "#1f5fa8", "marker": "o"},
    "tw.normal, over a socket": {"color": "#1f5fa8", "marker": "o", "mfc": "white", "ls": "--"},
    "NumPy": {"color": "#777777", "marker": "s"},
    "PyTorch": {"color": "#d9731a", "marker": "^"},
}


def seconds_per_call(draws, size):
    calls = max(2**19 // (size + 2048), 1)
    works = [timing.repeated(partial(draw, size), calls) for draw in draws]
    return [seconds / calls for seconds in timing.medians(works, 15 if size < 2**26 else 3)]


def processor():
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} CPUs" + (f", {name[1]}" if name else "")


def draw_chart(rows, path):
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tensorwell"})
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for (name, style), seconds in zip(STYLES.items(), zip(*rows, strict=True), strict=True):
        axes.loglog([2**power for power in POWERS], seconds, label=name, markersize=4, **style)
    sizes = ["1", "16", "256", "4Ki", "64Ki", "1Mi", "16Mi", "256Mi"]
    axes.set_xticks([2**power for power in POWERS[::2]], sizes)
    axes.set_yticks(
        np.logspace(-6, 0, 7), ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"]
    )
    axes.minorticks_off()
    axes.set(xlabel="float32 normals in one call from Python", ylabel="time (lower is better)")
    axes.set_title(processor(), fontsize=9, loc="right")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(chart=None):
    rows = []
    with tensorwell.LocalServer() as server, tensorwell.Client(server.address) as remote:
        numpy = partial(np.random.default_rng(0).standard_normal, dtype="f4")
        local = tensorwell.Client.in_process()
        draws = local.torch.randn, local.normal, remote.normal, numpy, torch.randn
        print("elements", *(f"{name:>26}" for name in STYLES), "(microseconds)")
        for power in POWERS:
            rows.append(seconds_per_call(draws, 2**power))
            print(f"2^{power:<6}", *(f"{1e6 * seconds:26.1f}" for seconds in rows[-1]), flush=True)
    if chart:
        draw_chart(rows, chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
