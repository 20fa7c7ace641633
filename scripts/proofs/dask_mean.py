"""Two Dask worker processes reduce an 8 GiB lazy tensor to the mean that Describe gives.

Needs dask and distributed, and the server in ${TENSORWELL_BIN:-build/bin}.
"""

import os
import resource
import sys
import time
from pathlib import Path

import dask.array
from distributed import Client as Cluster
from distributed import get_task_stream

REPO = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(REPO / "client/python"))

import tensorwell  # noqa: E402

SPEC = tensorwell.spec.normal((2**16, 2**15), mean=0.25, seed=7)
# A tenth of a millionth of the mean's own sampling error: another tensor would miss it by far.
TOLERANCE = 2e-12


def peak_mib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    programs = os.environ.get("TENSORWELL_BIN", REPO / "build/bin")
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with (
        tensorwell.LocalServer() as server,
        tensorwell.Client(server.address) as client,
        Cluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
    ):
        lazy = client.lazy(SPEC)
        started = time.monotonic()
        with get_task_stream() as tasks:
            array = dask.array.from_array(lazy, chunks=(512, -1))
            mean = float(array.mean(dtype="float64").compute())
        seconds = time.monotonic() - started
        peak = max(cluster.run(peak_mib).values())
        expected = client.describe(SPEC, statistics=True).statistics.mean

    workers = {task["worker"] for task in tasks.data}
    print(f"{lazy.nbytes / 2**30:g} GiB in {seconds:.0f} s on {len(workers)} workers")
    print(f"largest worker: {peak} MiB\nDask:     {mean!r}\nDescribe: {expected!r}")
    if len(workers) != 2 or abs(mean - expected) > TOLERANCE:
        sys.exit("FAILED")


if __name__ == "__main__":
    main()
