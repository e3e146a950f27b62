"""Where the belt lies in the camera's picture."""

from typing import Literal, TypeAlias

Direction: TypeAlias = Literal["up", "down", "left", "right"]
"""The way that items travel through the picture."""

Box: TypeAlias = tuple[int, int, int, int]
"""x, y, width and height in pixels."""

MIN_VIEW_PX = 24


def along_and_across(box: Box, direction: Direction) -> tuple[int, int]:
    _, _, width, height = box
    return (height, width) if direction in ("up", "down") else (width, height)


def fits_in(box: Box, width_px: int, height_px: int) -> bool:
    x, y, width, height = box
    return (
        min(x, y) >= 0
        and min(width, height) >= MIN_VIEW_PX
        and x + width <= width_px
        and y + height <= height_px
    )
