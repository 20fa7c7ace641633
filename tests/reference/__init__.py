"""A second implementation of every strategy, in NumPy, that shares no code with the product.

It follows docs/spec/stream.md and the pages that it names, and not the C++, so a match shows that
the pages are enough. It takes no shortcuts: an exact decision reads all 34 planes.
"""

from .dtypes import DTYPES
from .spec import fill, indices_of, slice_of

__all__ = ["DTYPES", "fill", "indices_of", "slice_of"]
