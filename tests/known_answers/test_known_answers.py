"""The known answers, through the Python client, the reference and `tensorwell selftest`."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
import reference
from reference.programs import REPO, cli, tensorwell

ANSWERS = json.loads((REPO / "client/cli/selftest/known_answers.json").read_text())
IN_NUMPY = {None, "BOOL", *(name for name in reference.DTYPES if name.lower() in dir(np))}


def failures(answers, bytes_of):
    assert answers
    return [
        answer["covers"]
        for answer in answers
        if hashlib.sha256(bytes_of(**answer["request"])).hexdigest() != answer["sha256"]
    ]


@pytest.mark.parametrize("narrow", [False, True], ids=["numpy", "ml_dtypes"])
def test_python_client(tw, narrow):
    if narrow:
        pytest.importorskip("ml_dtypes")

    def fetch(spec, **request):
        tensor = tw.lazy(tensorwell.Spec.from_json(json.dumps(spec)))
        return tensor[tuple(map(reference.slice_of, request.get("slice", [])))].tobytes()

    answers = [a for a in ANSWERS if (a["request"]["spec"].get("dtype") not in IN_NUMPY) == narrow]
    assert failures(answers, fetch) == []


def test_reference():
    def compute(spec, **request):
        return reference.fill(spec, reference.indices_of(spec, request.get("slice", [])))

    assert failures(ANSWERS, compute) == []


def test_selftest_passes_a_sound_server(tw):
    done = cli("selftest", "--server", tw.address)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.decode().startswith(f"all {len(ANSWERS)} known answers hold")


@contextmanager
def faulty_server(address):
    """Passes calls on to `address`, but spoils the first fill and refuses the second."""
    service = "tensorwell.v1.TensorService"
    fills = []

    def fill(request, context):
        fills.append(request)
        if len(fills) == 2:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "unknown field")
        for message in channel.unary_stream(f"/{service}/Fill")(request):
            # A message ends with its elements.
            yield message[:-1] + bytes([message[-1] ^ (len(fills) == 1)])

    def get_info(request, _):
        return channel.unary_unary(f"/{service}/GetInfo")(request)

    methods = {
        "Fill": grpc.unary_stream_rpc_method_handler(fill),
        "GetInfo": grpc.unary_unary_rpc_method_handler(get_info),
    }
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        handler = grpc.method_handlers_generic_handler(service, methods)
        server = grpc.server(ThreadPoolExecutor(1), [handler])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(None).wait()


def test_selftest_names_a_wrong_bit_and_a_refusal(tw):
    with faulty_server(tw.address) as address:
        done = cli("selftest", "--server", address)
    assert done.returncode == 1
    assert f"2 of {len(ANSWERS)} known answers fail" in done.stderr.decode()
    wrong, digests, refused, reason = done.stdout.decode().splitlines()
    assert [wrong, refused] == [f"FAILED {answer['covers']}" for answer in ANSWERS[:2]]
    assert digests.endswith(f"not {ANSWERS[0]['sha256']}")
    assert "refused: unknown field" in reason
