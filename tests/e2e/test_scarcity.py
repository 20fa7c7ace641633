"""The programs with little stack or memory."""

import os
import resource

import numpy as np


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


def test_workers_do_not_inherit_a_small_limit_on_stacks(cli):
    np.save("m.npy", 2 * np.eye(32))
    small = limited(resource.RLIMIT_STACK, 128 << 10)
    assert float(cli.text("det", "m.npy", **small)) == 2**32
    assert cli.run("selftest", **small).returncode == 0


def test_the_cli_short_of_memory_fails_and_leaves_nothing(cli):
    np.save("m.npy", np.random.default_rng(0).standard_normal((2000, 2000)))
    failures = 0
    for mib in range(40, 2000, 8):
        little = limited(resource.RLIMIT_AS, mib << 20)
        if cli.run("--version", **little).returncode != 0:
            continue  # The system cannot load the program.
        done = cli.run("det", "m.npy", "-o", "d.npy", env={"TENSORWELL_THREADS": "2"}, **little)
        if done.returncode == 0:
            break
        assert done.returncode == 1 and b"memory" in done.stderr, done.stderr
        assert os.listdir() == ["m.npy"]
        failures += 1
    assert done.returncode == 0 and failures > 0
