"""The client."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

from .._base import arrays, dtypes
from .._base.arrays import Array
from .._calls import describe, fill, short_fill
from .._calls.check import CheckMethods
from .._calls.describe import Description
from .._calls.det import DetMethods
from .._calls.lazy import LazyTensor
from .._calls.session import Session
from .._models.reinit import ReinitMethods
from .._specs.build import Options, ShapeLike
from .._specs.spec import Spec, checked
from .._specs.strategies import SpecFactory, Strategies
from .._transports import direct
from .._transports.settings import Settings, Tls

if TYPE_CHECKING:
    from .._torch import TorchTensors

_Self = TypeVar("_Self", bound="Client")


class Client(Strategies[NDArray[Any]], CheckMethods, DetMethods, ReinitMethods):
    """Fetches tensors, as writable NumPy arrays, and determinants from a server or in process.

    Methods block, are safe on many threads, and carry on where they were if the server goes away
    and it or a replica comes back. Each process dials at its first call, so a client can be
    pickled.

    A request that is invalid or past a limit raises ValueError, with the server's message. A
    refused token raises PermissionError, a missing server ConnectionError, and a call past
    `timeout` TimeoutError.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        tls: Tls | None = None,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        resume_timeout: float | None = None,
    ) -> None:
        """Makes a client, without dialling.

        Args:
            address: HOST:PORT, a comma-separated list of replicas, or unix:PATH. Without one, the
                address and the credentials not given here come from the environment variables
                that the `tensorwell` command reads.
            tls: Encrypts the connection.
            token: A bearer token. It is pickled with the client.
            token_file: A file that holds the token. Only its path is pickled.
            timeout: The seconds that one method call may take, retries included. Default:
                TENSORWELL_TIMEOUT, or no limit.
            resume_timeout: The seconds to keep trying once a server that has answered goes away.
                Default: TENSORWELL_RESUME_TIMEOUT, or 30.
        """
        from .._transports.remote.connection import Connection  # Loads grpcio.

        settings = Settings.resolve(address, tls, token, token_file, timeout, resume_timeout)
        self._session = self._source = Session(Connection(settings))

    @classmethod
    def in_process(cls: type[_Self], *, timeout: float | None = None) -> _Self:
        """A client that runs the engine in this process, with the same bytes and the same errors.

        The server's environment variables set its limits and threads. A pickled copy runs the
        engine of the process that loads it.

        Args:
            timeout: As for a client of a server.
        """
        return cls._of(Session(direct.Engine(Settings.in_process(timeout))))

    @classmethod
    def _of(cls: type[_Self], session: Session) -> _Self:
        client = object.__new__(cls)
        client._session = client._source = session
        return client

    @property
    def address(self) -> str:
        """The server or servers that this client calls. An in-process client has none."""
        if isinstance(self._session.transport, direct.Engine):
            raise AttributeError(
                "an in-process client has no address; start a server with tensorwell.LocalServer()"
            )
        return self._session.transport.settings.address

    @property
    def spec(self) -> Strategies[Spec]:
        """The strategies, returning specs: `tw.lazy(tw.spec.normal((2**20, 2**20)))`."""
        return SpecFactory(self._session)

    @functools.cached_property
    def torch(self) -> TorchTensors:
        """PyTorch tensors: from its own calls, `tw.torch.randn(2, 3)`, or from any strategy."""
        return _torch_tensors()(self._session)

    def next_seed(self) -> int:
        """Uses up the seed that the next call without `seed` or `name` would get.

        Pass it to calls that must share a stream.
        """
        return self._session.next_seed()

    def fill(self, spec: Spec, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The tensor of `spec`, in a new array or in `out`, which must have its shape and dtype."""
        result: NDArray[Any] = self._session.fetch(
            spec, None, fill.allocator(out, arrays.allocate_numpy)
        )
        return result

    def lazy(self, spec: Spec) -> LazyTensor:
        """The tensor of `spec` as an array-like that fetches only what is indexed."""
        shape, dtype = self._session.resolve(spec)
        self._session.note(spec, saved=False)
        return LazyTensor(spec, shape, dtypes.to_numpy(dtype), self._session.fetch)

    def describe(
        self, spec: Spec, *, sha256: bool = False, statistics: bool = False, bins: int = 0
    ) -> Description:
        """Resolves `spec` and, on request, measures its tensor without sending it.

        `bins` asks for a histogram with at most that many bins.
        """
        measures = {"sha256": sha256, "statistics": statistics, "histogram_bins": bins}
        return describe.describe(self._session.transport, checked(spec), measures)

    def close(self) -> None:
        """Hangs up. Calls under way on other threads finish, and a later call dials again."""
        self._session.transport.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tensorwell.Client of {self._session.transport}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "torch"}

    def _build_and_make(
        self,
        strategy: str | None,
        parameters: dict[str, Any],
        shape: ShapeLike,
        options: Options,
        seed: int | None,
    ) -> NDArray[Any]:
        array = short_fill.try_array(self._session, strategy, parameters, shape, options, seed)
        if array is None:
            array = super()._build_and_make(strategy, parameters, shape, options, seed)
            short_fill.learn_dtype(strategy, parameters, options, array)
        return array

    def _make(self, spec: Spec, out: Array | None) -> NDArray[Any]:
        return self.fill(spec, out=out)


@functools.cache
def _torch_tensors() -> type[TorchTensors]:
    """Loads PyTorch. An import statement in each test's client would be slower."""
    from .._torch import TorchTensors

    return TorchTensors
