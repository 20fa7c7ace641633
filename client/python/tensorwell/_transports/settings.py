"""How to reach a server."""

from __future__ import annotations

import difflib
import os
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import TypeAlias

from .variables import KNOWN

FilePath: TypeAlias = str | os.PathLike[str]

DEFAULT_ADDRESS = "127.0.0.1:50051"
PREFIX = "TENSORWELL_"
_DEFAULT_RESUME_TIMEOUT = 30.0
# As the command line reads a switch.
_OFF = ("0", "false", "f", "no", "n", "off", "disable", "-")
_SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TIME_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS_PER_UNIT)})")
_ADDRESS = re.compile(r"unix(-abstract)?:.+|(dns:///)?[^/]+:(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. `Tls()` checks the server against the default authorities."""

    ca: FilePath | None = None
    """The authorities to trust."""
    certificate: FilePath | None = None
    """The client's own certificate chain, for mutual TLS."""
    key: FilePath | None = None
    """That certificate's key."""
    server_name: str | None = None
    """The name to expect in the server's certificate. Default: the address's host."""

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("mutual TLS needs both a certificate and its key")


@dataclass(frozen=True)
class Settings:
    """All that another process needs to make the same connection."""

    address: str
    tls: Tls | None
    token: str | None = field(repr=False)
    token_file: FilePath | None
    timeout: float | None
    resume_timeout: float

    @classmethod
    def resolve(
        cls,
        address: str | None,
        tls: Tls | None,
        token: str | None,
        token_file: FilePath | None,
        timeout: float | None,
        resume_timeout: float | None,
    ) -> Settings:
        """The environment's credentials are only ever sent to the environment's server."""
        warn_of_unknown_variables()
        if address is None:
            address = _variable("SERVER") or DEFAULT_ADDRESS
            tls = tls or _tls_from_environment()
            if token is None and token_file is None:
                token_file = _variable("TOKEN_FILE")
        if timeout is None and (timeout := _seconds("TIMEOUT")) == 0:
            raise ValueError("TENSORWELL_TIMEOUT must be above 0; unset it for no limit")
        if resume_timeout is None and (resume_timeout := _seconds("RESUME_TIMEOUT")) is None:
            resume_timeout = _DEFAULT_RESUME_TIMEOUT
        return cls(address, tls, token, token_file, timeout, resume_timeout)

    @classmethod
    def in_process(cls, timeout: float | None = None) -> Settings:
        """Only the timeouts apply. The address is never dialled."""
        return cls.resolve(DEFAULT_ADDRESS, None, None, None, timeout, None)

    def __post_init__(self) -> None:
        if self.token is not None and self.token_file is not None:
            raise ValueError("give a token or a token_file, not both")
        if not isinstance(self.tls, Tls | None):
            raise TypeError("tls must be None or a Tls, such as tensorwell.Tls()")
        if not (isinstance(self.resume_timeout, Real) and self.resume_timeout >= 0):
            raise ValueError(f"resume_timeout ({self.resume_timeout}) must be 0 seconds or more")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout ({self.timeout}) must be above 0 seconds, or None")
        for replica in self.replicas:
            match = _ADDRESS.fullmatch(replica)
            if not match or not 0 < int(match["port"] or 1) < 2**16:
                raise ValueError(
                    f"the address {replica!r} is neither HOST:PORT, such as {DEFAULT_ADDRESS},"
                    " nor unix:PATH"
                )

    @property
    def replicas(self) -> list[str]:
        return [replica.strip() for replica in self.address.split(",")]

    def metadata(self) -> tuple[tuple[str, str], ...]:
        """The headers of a call. The token file is read anew, so that it can be rotated."""
        token = self.token
        if self.token_file is not None:
            token = Path(self.token_file).read_text("utf-8-sig", "replace").strip()
        if token is None:
            return ()
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of printable ASCII")
        return (("authorization", f"Bearer {token}"),)


def warn_of_unknown_variables() -> None:
    """As the programs do when they start."""
    names = {name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)}
    for name in sorted(names - KNOWN):
        # Kubernetes describes a Service called tensorwell to every pod.
        if "KUBERNETES_SERVICE_HOST" in os.environ and re.search("SERVICE_|PORT", name):
            continue
        [nearest] = difflib.get_close_matches(name.upper(), KNOWN, n=1, cutoff=0)
        warnings.warn(
            f"the variable {PREFIX + name!r} is unknown and has no effect;"
            f" the nearest is {PREFIX}{nearest}",
            stacklevel=1,  # One place, so that Python shows each only once.
        )


def _variable(name: str) -> str | None:
    return os.environ.get(PREFIX + name) or None


def _seconds(name: str) -> float | None:
    """A variable that holds a time as the command line takes it: 30, 500ms or 1h30m."""
    if (text := _variable(name)) is None:
        return None
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    if _TIME_PART.sub("", text):
        raise ValueError(f"TENSORWELL_{name}: {text!r} is not a time such as 30, 500ms or 2m")
    return sum(float(count) * _SECONDS_PER_UNIT[unit] for count, unit in _TIME_PART.findall(text))


def _tls_from_environment() -> Tls | None:
    tls = Tls(*map(_variable, ("TLS_CA", "TLS_CLIENT_CERT", "TLS_CLIENT_KEY", "TLS_SERVER_NAME")))
    wanted = (_variable("TLS") or "0").lower() not in _OFF
    return tls if wanted or tls != Tls() else None
