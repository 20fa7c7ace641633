"""Times works in turns, so that a machine whose speed drifts slows them all alike."""

import statistics
import time
from collections.abc import Callable, Iterable

Work = Callable[[], object]


def medians(
    works: Iterable[Work],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
    pause: float = 0,
) -> list[float]:
    """The median seconds of each work, after one more round that warms up.

    `pause` is slept before each, for threads that spin for a while after their work.
    """
    timed: list[tuple[Work, list[float]]] = [(work, []) for work in works]
    for _ in range(rounds + 1):
        for work, seconds in timed:
            time.sleep(pause)
            started = clock()
            work()
            seconds.append(clock() - started)
    return [statistics.median(seconds[1:]) for _, seconds in timed]


def repeated(work: Work, calls: int) -> Work:
    """For a work that is too short to time alone."""

    def repeat() -> None:
        for _ in range(calls):
            work()

    return repeat
