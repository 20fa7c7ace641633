"""Reproducible tensors and determinants from Tensorwell's engine, in process or on a server.

with tensorwell.Client.in_process() as tw:
    weights = tw.normal((512, 256), std=0.02, seed=1)
    sign, logabsdet = tw.slogdet(weights[:256])
"""

import sys as _sys

from ._base import arrays as _arrays
from ._calls.check import CheckedElement, Verdict
from ._calls.describe import Description, Histogram, Statistics
from ._calls.det import Determinants, DetWarning, SlogdetResult
from ._calls.lazy import LazyTensor
from ._client.client import Client
from ._client.default import DefaultSource as _DefaultSource
from ._models.reinit import ReinitWarning
from ._specs import spec as _spec
from ._specs.derived import PagedBatch, Quantized
from ._specs.spec import Spec
from ._specs.strategies import SpecFactory as _SpecFactory
from ._transports.server import LocalServer
from ._transports.settings import Tls

__version__ = "0.3.0"

Spec._source = _DefaultSource()

# Stored specs load in every later release, and those pickled up to 0.2 name these modules.
_sys.modules.update({f"{__name__}._spec": _spec, f"{__name__}._arrays": _arrays})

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
