#!/usr/bin/env python3
"""Shows that gRPC itself can reset the last call of a connection that has reached its age.

No Tensorwell code runs here. A stock grpcio server streams 32 MB to a slow reader on loopback.
Once the kernel has the last bytes, gRPC closes the socket; the reader's next window update is
then answered with a reset, which drops what was still to be delivered. Exits 1 if no call is cut,
as the warning in docs/operations.md could then go.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

CALLS = 20
MESSAGES = 32
MESSAGE = bytes(1_000_000)


def stream(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    yield from [MESSAGE] * MESSAGES


def is_cut(port: int) -> bool:
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    received = 0
    with grpc.insecure_channel(f"127.0.0.1:{port}", options) as channel:
        try:
            for _ in channel.unary_stream("/proof/Stream")(b""):
                received += 1
                time.sleep(1.5 if received == 1 else 0)
        except grpc.RpcError as error:
            print(f"{error.code().name} after {received} of {MESSAGES} messages: {error.details()}")
            return True
    return False


def main() -> int:
    methods = {"Stream": grpc.unary_stream_rpc_method_handler(stream)}
    server = grpc.server(
        ThreadPoolExecutor(2),
        handlers=[grpc.method_handlers_generic_handler("proof", methods)],
        options=[("grpc.max_connection_age_ms", 1000)],
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    cut = sum(is_cut(port) for _ in range(CALLS))
    server.stop(0)
    print(f"grpcio {grpc.__version__}: {cut} of {CALLS} last calls were cut")
    return 0 if cut else 1


if __name__ == "__main__":
    sys.exit(main())
