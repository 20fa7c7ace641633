"""A server that does as a test says."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from tensorwell._base import api, dtypes


@pytest.fixture
def scripted():
    """Starts a server whose Fill and StreamDet are `handle(request or requests, context)`."""
    with contextlib.ExitStack() as stack:

        def start(handle):
            def encode(message):
                return message.SerializeToString()

            methods = {
                "Fill": grpc.unary_stream_rpc_method_handler(
                    handle, api.FillRequest.FromString, encode
                ),
                "StreamDet": grpc.stream_stream_rpc_method_handler(
                    handle, api.DetRequest.FromString, encode
                ),
            }
            server = grpc.server(stack.enter_context(ThreadPoolExecutor(2)))
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(api.SERVICE, methods)]
            )
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            stack.callback(lambda: server.stop(0).wait())
            return f"127.0.0.1:{port}"

        yield start


def chunk(offset, count):
    """A run of the int16 tensor 0, 1, ..., 5."""
    data = np.arange(offset, offset + count, dtype="<i2").tobytes()
    tensor = api.Tensor(shape=[6], dtype=dtypes.CODES["int16"], data=data)
    return api.FillResponse(offset=offset, total=6, tensor=tensor)
