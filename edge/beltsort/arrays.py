"""Names for the arrays that flow between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""uint8, rows x columns x 3, in OpenCV's order: blue, green, red."""

Mask: TypeAlias = NDArray[Any]
"""uint8, rows x columns, non-zero on the item."""

Array: TypeAlias = NDArray[Any]
