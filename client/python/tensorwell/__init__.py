"""Reproducible tensors and determinants from Tensorwell's engine, in process or on a server.

with tensorwell.Client.in_process() as tw:
    weights = tw.normal((512, 256), std=0.02, seed=1)
    sign, logabsdet = tw.slogdet(weights[:256])
"""

from ._calls.check import CheckedElement, Verdict
from ._calls.describe import Description, Histogram, Statistics
from ._calls.det import Determinants, DetWarning, SlogdetResult
from ._calls.lazy import LazyTensor
from ._client.client import Client
from ._client.default import DefaultSource as _DefaultSource
from ._models.reinit import ReinitWarning
from ._specs.derived import PagedBatch, Quantized
from ._specs.spec import Spec
from ._specs.strategies import SpecFactory as _SpecFactory
from ._transports.server import LocalServer
from ._transports.settings import Tls

__version__ = "0.2.0"

Spec._source = _DefaultSource()

spec = _SpecFactory(Spec._source)
"""Makes specs without a server: `tensorwell.spec.normal((2, 3), seed=1)`."""

__all__ = [
    "CheckedElement",
    "Client",
    "Description",
    "DetWarning",
    "Determinants",
    "Histogram",
    "LazyTensor",
    "LocalServer",
    "PagedBatch",
    "Quantized",
    "ReinitWarning",
    "SlogdetResult",
    "Spec",
    "Statistics",
    "Tls",
    "Verdict",
    "spec",
]
