"""The laws and top-k ids in the core against NumPy and PyTorch, on one thread.

Our elements go into a warm buffer, and so do those of every peer that can take one. The last rows
show the peak memory of the command line. Arguments, if any, pick the rows whose name contains one
of them.
"""

import sys
from functools import partial

import harness  # isort: skip
import numpy as np
import torch

N = 1 << 22
TOKENS, EXPERTS, CHOSEN = 1 << 16, 256, 8
torch.set_num_threads(1)
np.seterr(divide="ignore")  # NumPy's float32 exponentials can be 0.
rng = np.random.default_rng(0)
MEMORY_CASES = [
    "exponential",
    "log-normal",
    "gumbel",
    "student-t --df 0.5",
    "gamma --alpha 0.3",
    "beta --alpha 0.5 --beta 7",
    "poisson --rate 30",
    f"permutation --per-row --n {EXPERTS}",
    "fixed-sum --per-row --sum 100",
]


def real_laws(out):
    """Where a library has no call for this dtype, or a slow one, a user's idiom competes too."""
    tensor, into = torch.from_numpy(out), {"dtype": out.dtype, "out": out}
    exponential = partial(rng.standard_exponential, **into)
    yield "exponential", {}, {"numpy": exponential, "torch": tensor.exponential_}
    yield (
        "log_normal",
        {},
        {
            "numpy": partial(rng.lognormal, size=N),
            "numpy exp": lambda: np.exp(rng.standard_normal(**into), out=out),
            "torch": partial(tensor.log_normal_, 0, 1),
            "torch exp": lambda: tensor.normal_().exp_(),
        },
    )
    yield (
        "gumbel",
        {},
        {
            "numpy": partial(rng.gumbel, size=N),
            "numpy log": lambda: np.negative(np.log(exponential(), out=out), out=out),
            "torch log": lambda: tensor.uniform_().log_().neg_().log_().neg_(),
        },
    )

    def sampler(law, *parameters):
        return partial(law(*torch.tensor(parameters, dtype=tensor.dtype)).sample, (N,))

    for df in (0.5, 3):
        yield (
            "student_t",
            {"df": df},
            {
                "numpy": partial(rng.standard_t, df, N),
                "torch": sampler(torch.distributions.StudentT, df),
            },
        )
    for alpha in (1e-3, 0.3, 1, 1.1, 2.5, 1e9):
        yield (
            "gamma",
            {"alpha": alpha},
            {
                "numpy": partial(rng.standard_gamma, alpha, **into),
                "torch": sampler(torch.distributions.Gamma, alpha, 1),
            },
        )
    for alpha, beta in ((1e-3, 1e-3), (0.5, 0.5), (0.5, 7), (2, 5)):
        yield (
            "beta",
            {"alpha": alpha, "beta": beta},
            {
                "numpy": partial(rng.beta, alpha, beta, N),
                "torch": sampler(torch.distributions.Beta, alpha, beta),
            },
        )


def rows():
    for out in (np.zeros(N, "f4"), np.zeros(N, "f8")):
        for law, parameters, peers in real_laws(out):
            spec = {"shape": [N], "dtype": out.dtype.name.upper(), law: parameters}
            name = " ".join([out.dtype.name, law, *(f"{x:g}" for x in parameters.values())])
            yield name, N, 2, harness.fill(spec, out), peers
    counts = np.zeros(N, "i8")
    for rate in (0.2, 30, 4000, 1e15):
        rates = torch.tensor(rate, dtype=torch.float64).expand(N)
        yield (
            f"poisson {rate:g}",
            N,
            2,
            harness.fill({"shape": [N], "poisson": {"rate": rate}}, counts),
            {"numpy": partial(rng.poisson, rate, N), "torch": partial(torch.poisson, rates)},
        )
    scores = torch.zeros(TOKENS, EXPERTS)
    top = {"shape": [TOKENS, CHOSEN], "permutation": {"n": EXPERTS, "per_row": True}}
    yield (
        f"top-{CHOSEN} of {EXPERTS}",
        TOKENS * CHOSEN,
        10,
        harness.fill(top, counts[: TOKENS * CHOSEN]),
        {"torch": lambda: scores.uniform_().topk(CHOSEN)},
    )


def fill_command(case, elements):
    return ["fill", *case.split(), f"--shape={elements // CHOSEN},{CHOSEN}", "--format=raw"]


def main():
    wanted = sys.argv[1:] or [""]
    reached = [
        harness.compare(name, work, peers, items, target, rounds=5)
        for name, items, target, work, peers in rows()
        if any(word in name for word in wanted)
    ]
    reached += [
        harness.compare_memory(name, partial(fill_command, case), N)
        for case in MEMORY_CASES
        if any(word in (name := f"memory of {case.split()[0]}") for word in wanted)
    ]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
