"""Message sizes as an array. Imported late, so that the command starts without NumPy."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._text import refusal


def as_array(sizes: ArrayLike) -> NDArray[np.uint64]:
    """The sizes in bytes, in the shape given unless a string holds several."""
    # As objects, a list's True stays no number, and its large integers keep every digit.
    given = np.asarray(sizes, dtype=None if hasattr(sizes, "__array__") else object)
    if given.dtype.kind not in "iuf":
        parsed = np.array(_native.parse_sizes([str(size) for size in given.flat]), np.uint64)
        return parsed.reshape(given.shape) if parsed.size == given.size else parsed
    with np.errstate(invalid="ignore"):
        whole = given.astype(np.uint64, order="C")
    misfits = given[whole != given]
    if misfits.size:
        cause = f"the size `{misfits[0]}` is not a whole number of bytes from 1 B to 1024 PiB"
        raise refusal(cause, "give whole, positive sizes; numpy.round makes them whole")
    return whole
