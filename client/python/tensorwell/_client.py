"""The client."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from numpy.typing import ArrayLike, NDArray

from . import _api, _arrays, _describe, _det, _direct, _dtypes, _fill, _reinit
from ._arrays import Allocator, Array, Packed
from ._check import Checks
from ._describe import Description
from ._det import Determinants, SlogdetResult
from ._index import Box
from ._lazy import LazyTensor
from ._settings import DEFAULT_ADDRESS, Settings, Tls
from ._spec import Spec
from ._strategies import SpecFactory, Strategies
from ._transport import Transport

if TYPE_CHECKING:
    from ._draws import Draws
    from ._torch import TorchTensors

_Self = TypeVar("_Self", bound="Client")


class Client(Strategies[NDArray[Any]], Checks):
    """Fetches tensors, as writable NumPy arrays, and determinants from a server or in process.

    Methods block, are safe on many threads, and carry on where they were if the server goes away
    and it or a replica comes back. Each process dials at its first call, so a client can be
    pickled.

    A request that is invalid or past a limit raises ValueError, with the server's message. A
    refused token raises PermissionError, a missing server ConnectionError, and a call past
    `timeout` TimeoutError.
    """

    _draws: Draws | None = None  # Only a test's client remembers what it drew.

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
        from ._connection import Connection  # Loads grpcio.

        settings = Settings.resolve(address, tls, token, token_file, timeout, resume_timeout)
        self._connection: Transport = Connection(settings)

    @classmethod
    def in_process(cls: type[_Self], *, timeout: float | None = None) -> _Self:
        """A client that runs the engine in this process, with the same bytes and the same errors.

        The server's environment variables set its limits and threads. A pickled copy runs the
        engine of the process that loads it.

        Args:
            timeout: As for a client of a server.
        """
        settings = Settings.resolve(DEFAULT_ADDRESS, None, None, None, timeout, None)
        client = object.__new__(cls)
        client._connection = _direct.Engine(settings)
        return client

    @property
    def address(self) -> str:
        """The server or servers that this client calls.

        An in-process client has none. Asked for its address, it starts a server for others to call.
        """
        return self._connection.address

    @property
    def spec(self) -> Strategies[Spec]:
        """The strategies, returning specs: `tw.lazy(tw.spec.normal((2**20, 2**20)))`."""
        return SpecFactory(self._implicit_seed, self._connection)

    @functools.cached_property
    def torch(self) -> TorchTensors:
        """PyTorch tensors: from its own calls, `tw.torch.randn(2, 3)`, or from any strategy."""
        return _torch_tensors()(self)

    def next_seed(self) -> int:
        """Uses up the seed that the next call without `seed` or `name` would get.

        Pass it to calls that must share a stream. Outside the pytest fixture it is always 0.
        """
        return self._implicit_seed() or 0

    def fill(self, spec: Spec, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The tensor of `spec`, in a new array or in `out`, which must have its shape and dtype."""
        result: NDArray[Any] = self._fetch(spec, None, _fill.allocator(out, _arrays.allocate_numpy))
        return result

    def lazy(self, spec: Spec) -> LazyTensor:
        """The tensor of `spec` as an array-like that fetches only what is indexed."""
        shape, dtype = _describe.resolve(self._connection, _checked(spec))
        return LazyTensor(spec, shape, _dtypes.to_numpy(dtype), self._fetch)

    def describe(
        self, spec: Spec, *, sha256: bool = False, statistics: bool = False, bins: int = 0
    ) -> Description:
        """Resolves `spec` and, on request, measures its tensor without sending it.

        `bins` asks for a histogram with at most that many bins.
        """
        measures = {"sha256": sha256, "statistics": statistics, "histogram_bins": bins}
        return _describe.describe(self._connection, _checked(spec), measures)

    def det(
        self, matrices: ArrayLike | Spec, *, exact: bool | None = None, round_to: object = None
    ) -> Any:
        """The determinants of matrices [..., M, M], like `numpy.linalg.det` in double precision."""
        return self.determinants(matrices, exact=exact, round_to=round_to).det

    def slogdet(self, matrices: ArrayLike | Spec, *, exact: bool | None = None) -> SlogdetResult:
        """Signs and logarithms of magnitudes of determinants, like `numpy.linalg.slogdet`."""
        answers = self.determinants(matrices, exact=exact)
        return SlogdetResult(answers.sign, answers.log_abs_det)

    def determinants(
        self,
        matrices: ArrayLike | Spec,
        *,
        exact: bool | None = None,
        rcond: bool = False,
        condition: bool = False,
        round_to: object = None,
    ) -> Determinants:
        """All answers for matrices [..., M, M], or for a spec that the server generates them from.

        Args:
            matrices: Of any dtype and any size.
            exact: Computes the true determinant and rounds it once. By default on for integer
                and bool matrices, and off for floats.
            rcond: Also estimates each matrix's reciprocal condition number.
            condition: Also gives each determinant's condition number, which scaling rows or
                columns does not change.
            round_to: A float dtype that `det` is rounded to, an exact one only once. The array
                is still float64, and converts to that dtype without loss.
        """
        if isinstance(matrices, LazyTensor):
            matrices = matrices.spec
        source = matrices if isinstance(matrices, Spec) else Packed.of(matrices)
        options = _api.DetRequest(exact=exact, rcond=rcond, condition=condition)
        if round_to is not None:
            options.round_to = _dtypes.code_of(round_to)
        return _det.determinants(self._connection, source, options)

    def reinit(
        self,
        target: Any,
        *,
        floats: Spec | None = None,
        integers: Spec | None = None,
        all: Spec | None = None,
        rules: _reinit.Rules | None = None,
        optional_rules: _reinit.Rules | None = None,
        preset: Literal["realistic", "dummy"] | None = None,
        config: Mapping[str, Any] | None = None,
        seed: int | None = None,
        same_stream: bool = False,
    ) -> dict[str, Spec | None]:
        """Refills a `torch.nn.Module`, or a dict of arrays or tensors, in place.

        The values are those that `tensorwell reinit` writes to a file with the same names. Tied
        tensors go by their first name, but a rule may match any of their names. A ReinitWarning
        names what is left as it was unasked, such as a buffer outside the `state_dict`.

        Args:
            target: The module or dict.
            floats: For float tensors: a spec without shape, dtype or name. Default: constant 0.
            integers: The same for integer tensors.
            all: The default of both.
            rules: A spec or "keep" per name pattern, with `*` and `?`. The first match wins.
            optional_rules: More rules, after those, which may match no name.
            preset: "realistic" gives weights that behave like trained ones; "dummy", plainer ones.
            config: For "realistic", the content of config.json. Default: the module's `config`.
            seed: Of every spec that has none. Each tensor's name keys its stream too.
            same_stream: Leaves names out of the streams, so tensors of one shape come out equal.

        Returns:
            Each tensor's spec by name, or None if it was kept.
        """
        seed = self._implicit_seed() if seed is None else seed
        request = _reinit.Request(
            {"preset": preset, "seed": seed, "same_stream": same_stream},
            {"floats": floats, "integers": integers, "all": all},
            rules or {},
            optional_rules or {},
            config,
        )
        return _reinit.reinit(self._connection, target, request)

    def close(self) -> None:
        """Hangs up. Calls under way on other threads finish, and a later call dials again."""
        self._connection.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tensorwell.Client of {self._connection}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "torch"}

    def _fetch(
        self, spec: Spec, box: Box | None, allocate: Allocator = _arrays.allocate_numpy
    ) -> Array:
        return _fill.fill(self._connection, _checked(spec), box, allocate)

    def _implicit_seed(self) -> int | None:
        return None

    def _first_torch_seed(self) -> int:
        """Of `randn` and its like, until `manual_seed`."""
        return 0

    def _make(self, spec: Spec, out: Array | None) -> NDArray[Any]:
        return self.fill(spec, out=out)

    def _planner(self) -> AbstractContextManager[Transport]:
        return nullcontext(self._connection)


@functools.cache
def _torch_tensors() -> type[TorchTensors]:
    """Loads PyTorch. An import statement in each test's client would be slower."""
    from ._torch import TorchTensors

    return TorchTensors


def _checked(spec: object) -> Spec:
    if not isinstance(spec, Spec):
        raise TypeError(
            f"expected a Spec, not {type(spec).__name__}; make one with"
            " tensorwell.spec.normal(...) and its like, or with Spec.from_json"
        )
    return spec
