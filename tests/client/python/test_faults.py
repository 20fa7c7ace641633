"""Streams that break, against a scripted server and against real ones."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from tensorwell import Client, DetWarning, LocalServer, spec
from tensorwell._base import api

from .scripted import chunk

GONE = grpc.StatusCode.UNAVAILABLE


def test_a_fill_resumes_for_as_long_as_it_advances(scripted):
    offsets = []

    def handle(request, context):
        offsets.append(request.offset)
        yield chunk(request.offset, 2)
        if request.offset < 4:
            context.abort(grpc.StatusCode.CANCELLED if request.offset else GONE, "gone")

    assert Client(scripted(handle), resume_timeout=5).range(6).tolist() == [0, 1, 2, 3, 4, 5]
    assert offsets == [0, 2, 4]


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([(0, 2), (3, 3)], "element 3 in place of 2"),
        ([(0, 2), (0, 4)], "element 0 in place of 2"),
        ([(0, 5)], "before the tensor was complete"),
        ([], "before the tensor was complete"),
        ([(0, 7)], "do not fit"),
    ],
)
def test_parts_must_be_contiguous_and_complete(scripted, runs, message):
    with pytest.raises(RuntimeError, match=message):
        Client(scripted(lambda *_: (chunk(*run) for run in runs))).range(6)


def test_it_gives_up_on_a_server_that_stays_away(scripted):
    def handle(request, context):
        if not request.offset:
            yield chunk(0, 2)
        context.abort(GONE, "still gone")

    with pytest.raises(ConnectionError, match=r"gave up.*still gone"):
        Client(scripted(handle), resume_timeout=0.2).range(6)
    with pytest.raises(TimeoutError):
        Client(scripted(handle), timeout=0.5).range(6)


def test_a_busy_server_is_asked_again(scripted):
    refusals = iter(range(2))

    def handle(request, context):
        if next(refusals, None) is not None:
            context.set_trailing_metadata([("grpc-retry-pushback-ms", "10")])
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "busy")
        yield chunk(0, 6)

    assert Client(scripted(handle)).range(6).sum() == 15


def test_a_silent_server_times_out(scripted, monkeypatch):
    def handle(request, context):
        ended = threading.Event()
        context.add_callback(ended.set)
        ended.wait(10)
        return iter([])

    with pytest.raises(TimeoutError, match=r"0\.2 s"):
        Client(scripted(handle), timeout=0.2).range(6)
    monkeypatch.setenv("TENSORWELL_TIMEOUT", "250ms")
    with pytest.raises(TimeoutError, match=r"0\.25 s"):
        Client(scripted(handle)).range(6)


@pytest.mark.parametrize(
    ("code", "details", "error", "ending"),
    [
        ("RESOURCE_EXHAUSTED", {"tensorwell-limit": "fixed"}, ValueError, "larger than max"),
        ("RESOURCE_EXHAUSTED", {}, ValueError, "--max-request-bytes"),
        ("UNAUTHENTICATED", {"tensorwell-credential": "token"}, PermissionError, "token_file="),
        ("UNAUTHENTICATED", {"tensorwell-credential": "certificate"}, PermissionError, "key=)"),
        ("UNAUTHENTICATED", {}, PermissionError, "larger than max"),
    ],
)
def test_hints_follow_an_errors_details_and_not_its_words(scripted, code, details, error, ending):
    def handle(request, context):
        context.set_trailing_metadata(list(details.items()))
        context.abort(grpc.StatusCode[code], "a token larger than max")

    with pytest.raises(error) as raised:
        Client(scripted(handle)).range(6)
    assert str(raised.value).endswith(ending)


def answer(values, offset=0):
    """A value v above 0 is called ill-conditioned, with 9 - v correct digits."""
    response = api.DetResponse(det=values, sign=values, log_abs_det=values, offset=offset)
    if bad := [index for index, value in enumerate(values) if value > 0]:
        digits = 9 - int(max(values))
        response.warnings.add(
            kind="ILL_CONDITIONED", first=offset + bad[0], count=len(bad), digits=digits
        )
    return response


def test_determinants_resume_at_the_first_unanswered_matrix(scripted):
    shapes = []

    def handle(requests, context):
        [request] = requests
        shapes.append(list(request.matrices.shape))
        values = np.frombuffer(request.matrices.data)
        yield answer(values[:4])
        if values.size > 4:
            context.abort(GONE, "gone")

    matrices = np.arange(-4.0, 2).reshape(2, 3, 1, 1)
    answers = Client(scripted(handle)).determinants(matrices)
    assert answers.det.tolist() == [[-4, -3, -2], [-1, 0, 1]]
    assert answers.warnings == (DetWarning("ill_conditioned", first=5, count=1, digits=8),)
    assert shapes == [[2, 3, 1, 1], [2, 1, 1]]


def test_determinants_of_a_spec_drop_repeated_answers(scripted):
    attempts = iter([[answer([1, 2])], [answer([1]), answer([2, 3], offset=1)]])

    def handle(requests, context):
        yield from (answers := next(attempts))
        if len(answers) == 1:
            context.abort(GONE, "gone")

    answers = Client(scripted(handle)).determinants(spec.normal((3, 2, 2)))
    assert answers.det.tolist() == [1, 2, 3]
    assert answers.warnings == (DetWarning("ill_conditioned", first=0, count=3, digits=6),)


def test_missing_determinants_are_noticed(scripted):
    with pytest.raises(RuntimeError, match="1 of 2"):
        Client(scripted(lambda *_: iter([answer([1])]))).det(np.ones((2, 1, 1)))


def test_calls_take_turns_over_replicas_and_skip_dead_ones(scripted, dead_address):
    served = []

    def replica(name):
        return scripted(lambda *_: served.append(name) or iter([chunk(0, 6)]))

    client = Client(f"{replica('a')}, {dead_address}, {replica('b')}")
    for _ in range(6):
        client.range(6)
    assert sorted(served) == ["a", "a", "b", "b", "b", "b"]


def test_a_server_that_was_never_there_is_not_waited_for(dead_address):
    with pytest.raises(ConnectionError, match=f"no server answers at {dead_address}"):
        Client(dead_address, resume_timeout=3600, timeout=60).normal(1)


def test_a_call_waits_for_a_restart(tmp_path):
    listen = f"--listen=unix:{tmp_path}/s"
    with LocalServer(listen) as first:
        client = Client(first.address, timeout=60)
        expected = client.normal(9, seed=0)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.normal, 9, seed=0)
        with LocalServer(listen):
            assert np.array_equal(waiting.result(), expected)


def test_loopback_calls_bypass_a_proxy(server, dead_address, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{dead_address}")
    assert Client(server.address).constant(value=1) == 1


@pytest.mark.parametrize("address", ["", "host", "host:0", "host:70000", "http://host:1", "a:1,"])
def test_bad_addresses(address):
    with pytest.raises(ValueError, match="HOST:PORT"):
        Client(address)


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(RuntimeError, match="--no-such-flag"):
        LocalServer("--no-such-flag")


@pytest.mark.parametrize(
    ("text", "seconds"), [("30", 30), ("1e-1", 0.1), ("500ms", 0.5), ("1h1.5m", 3690), ("", None)]
)
def test_timeouts_come_from_the_environment_unless_given(monkeypatch, text, seconds):
    monkeypatch.setenv("TENSORWELL_TIMEOUT", text)
    monkeypatch.setenv("TENSORWELL_RESUME_TIMEOUT", text)
    for client in (Client(), Client("127.0.0.1:1")):
        settings = client._session.transport.settings
        assert (settings.timeout, settings.resume_timeout) == (seconds, seconds or 30)
    settings = Client(timeout=7, resume_timeout=0)._session.transport.settings
    assert (settings.timeout, settings.resume_timeout) == (7, 0)


@pytest.mark.parametrize("text", ["soon", "-1", "-1s", "nan", "5 s", "1m30", "2d", "0"])
def test_a_bad_timeout_variable_is_named(monkeypatch, text):
    monkeypatch.setenv("TENSORWELL_TIMEOUT", text)
    with pytest.raises(ValueError, match="TENSORWELL_TIMEOUT"):
        Client()


@pytest.mark.parametrize("timeout", [9e8, 1e10, float("inf")])
def test_a_vast_timeout_is_no_deadline(server, timeout):
    with Client(server.address, timeout=timeout) as client:
        assert client.constant(2, value=3).tolist() == [3, 3]
