"""A second implementation of docs/stream.md, in NumPy, that shares no code with the product.

It follows the page and not the C++, so a match shows that the page is enough. It takes no
shortcuts: an exact decision reads all 34 planes.
"""

from .dtypes import DTYPES
from .spec import STRATEGIES, fill, indices_of, slice_of, strategy_of

__all__ = ["DTYPES", "STRATEGIES", "fill", "indices_of", "slice_of", "strategy_of"]
