"""gRPC channels, set up as the C++ client sets up its own."""

import ssl
from pathlib import Path

import grpc
import numpy as np

from ..settings import FilePath, Tls
from . import threads

_LOCAL = ("localhost:", "127.", "[::1]:", "0.0.0.0:", "[::]:", "unix:", "unix-abstract:")

_OPTIONS: dict[str, int | str] = {
    "grpc.lb_policy_name": "round_robin",
    # Retries are ours, since gRPC's stop at the first response.
    "grpc.enable_retries": 0,
    # A new channel inherits no old one's wait to reconnect.
    "grpc.use_local_subchannel_pool": 1,
    # Despite its name, this is how long one attempt to connect may take.
    "grpc.min_reconnect_backoff_ms": 4000,
    "grpc.dns_ares_query_timeout": 4000,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 2000,
    # Pings tell a server that vanished from one that is busy factorising.
    "grpc.keepalive_time_ms": 20000,
    "grpc.keepalive_timeout_ms": 20000,
    "grpc.http2.max_pings_without_data": 0,
    # Not SingleThreadedUnaryStream: it leaks some calls that fail, and gRPC then never shuts down.
    # Reads that start large take about half the system time.
    "grpc.experimental.tcp_read_chunk_size": 1 << 19,
    "grpc.experimental.tcp_min_read_chunk_size": 1 << 19,
}


class Channels:
    """A channel per replica, opened on demand. Only a `threads.Job` may use it."""

    def __init__(self, addresses: list[str], tls: Tls | None) -> None:
        self._addresses = addresses
        self._tls = tls
        self._open: dict[int, grpc.Channel] = {}

    def get(self, replica: int) -> grpc.Channel:
        if (channel := self._open.get(replica)) is None:
            channel = self._open[replica] = _open_channel(self._addresses[replica], self._tls)
            threads.channel_owners.add(self)
        return channel

    def drop(self, replica: int) -> None:
        """Has the next call connect afresh. The channel closes once its calls have ended."""
        self._open.pop(replica, None)

    def drop_all(self) -> None:
        threads.channel_owners.discard(self)
        self._open.clear()


def _open_channel(address: str, tls: Tls | None) -> grpc.Channel:
    """A channel that takes turns over all the replicas that `address` resolves to."""
    _keep_freed_buffers()
    options = dict(_OPTIONS)
    if address.removeprefix("dns:///").lower().startswith(_LOCAL):
        options["grpc.enable_http_proxy"] = 0
    if tls is None:
        return grpc.insecure_channel(address, list(options.items()))
    if tls.server_name is not None:
        options["grpc.ssl_target_name_override"] = tls.server_name
    authorities = _read_pem(tls.ca, "CERTIFICATE")
    key, chain = _read_pem(tls.key, "PRIVATE KEY"), _read_pem(tls.certificate, "CERTIFICATE")
    _check_contents(tls)
    credentials = grpc.ssl_channel_credentials(authorities, key, chain)
    return grpc.secure_channel(address, credentials, list(options.items()))


def _keep_freed_buffers() -> None:
    """Once glibc has freed so large a block, it keeps twice as much for reuse.

    Until then it returns each message's buffers to the system, and the page faults take longer
    than the transfer. The block itself is never touched.
    """
    np.empty(30 << 20, np.uint8)


def _read_pem(path: FilePath | None, label: str) -> bytes | None:
    if path is None:
        return None
    pem = Path(path).read_bytes()
    if f"{label}-----".encode() not in pem:
        raise ValueError(f"{str(path)!r} holds no {label} in PEM form")
    return pem


def _check_contents(tls: Tls) -> None:
    """gRPC reports a file that it cannot use only as a failure to connect."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")  # Whether a key is strong enough is for gRPC to say.
    for path in [path for path in (tls.ca, tls.certificate) if path is not None]:
        try:
            context.load_verify_locations(path)
        except ssl.SSLError:
            raise ValueError(f"{str(path)!r} holds a damaged certificate") from None
    if tls.certificate is None:
        return

    def refuse_passphrase() -> str:
        raise ValueError(f"the key {str(tls.key)!r} has a passphrase; give one without")

    try:
        context.load_cert_chain(tls.certificate, tls.key, refuse_passphrase)
    except ssl.SSLError:
        raise ValueError(
            f"the key {str(tls.key)!r} does not match"
            f" the first certificate in {str(tls.certificate)!r}"
        ) from None
