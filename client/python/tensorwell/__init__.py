"""Reproducible tensors and determinants from Tensorwell's engine, in process or on a server.

with tensorwell.Client.in_process() as tw:
    weights = tw.normal((512, 256), std=0.02, seed=1)
    sign, logabsdet = tw.slogdet(weights[:256])
"""

from ._check import CheckedElement, Verdict
from ._client import Client
from ._derived import PagedBatch, Quantized
from ._describe import Description, Histogram, Statistics
from ._det import Determinants, DetWarning, SlogdetResult
from ._lazy import LazyTensor
from ._reinit import ReinitWarning
from ._server import LocalServer
from ._settings import Tls
from ._spec import Spec
from ._strategies import SpecFactory as _SpecFactory

__version__ = "0.2.0"

spec = _SpecFactory()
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
