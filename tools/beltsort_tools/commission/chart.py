"""The set-up sheet: a ChArUco board for the camera, and a scale on which a person reads a dust mark.

Sheet points are in millimetres from its top left corner. Its top edge leads on the belt.
"""

import io
from functools import cache

import cv2
import numpy as np
from PIL import Image

from beltsort.appliance.burst import SHEET_MM
from beltsort.arrays import Array, Picture

SQUARE_MM, SQUARES = 30, (6, 5)
BOARD_CORNER_MM = (15, 20)
BOARD_WIDTH_MM = SQUARE_MM * SQUARES[0]
MIN_CORNERS = 6
_SCALE_MM = range(175, 286)
_PRINT_PX_PER_MM = 12


@cache
def _board() -> cv2.aruco.CharucoBoard:
    return cv2.aruco.CharucoBoard(
        SQUARES, SQUARE_MM, 0.75 * SQUARE_MM, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    )


def draw_chart(px_per_mm: int) -> Array:
    sheet: Array = np.full((SHEET_MM[1] * px_per_mm, SHEET_MM[0] * px_per_mm), 255, np.uint8)
    board = _board().generateImage([count * SQUARE_MM * px_per_mm for count in SQUARES])
    left, top = (mm * px_per_mm for mm in BOARD_CORNER_MM)
    sheet[top : top + len(board), left : left + board.shape[1]] = board

    def write(text: str, x_mm: float, y_mm: float, size: float) -> None:
        place = round(x_mm * px_per_mm), round(y_mm * px_per_mm)
        cv2.putText(
            sheet,
            text,
            place,
            cv2.FONT_HERSHEY_SIMPLEX,
            size * px_per_mm,
            (0,),
            max(px_per_mm // 4, 1),
            cv2.LINE_AA,
        )

    write(f"THIS EDGE FIRST.  Print at 100%: the board is {BOARD_WIDTH_MM} mm wide.", 15, 14, 0.16)
    for mm in _SCALE_MM:
        y, thickness = mm * px_per_mm, max(px_per_mm // (3 if mm % 10 == 0 else 8), 1)
        spans = [(25, 185)] if mm % 5 == 0 else [(x, x + 4) for x in range(25, 186, 26)]
        for start, end in spans:
            cv2.line(
                sheet,
                (start * px_per_mm, y),
                (min(end, 185) * px_per_mm, y),
                (0 if mm % 10 == 0 else 120,),
                thickness,
            )
        if mm % 10 == 0:
            write(str(mm), 14, mm + 1.5, 0.13)
            write(str(mm), 187, mm + 1.5, 0.13)
    return sheet


def chart_pdf() -> bytes:
    page = Image.fromarray(draw_chart(_PRINT_PX_PER_MM))
    page.save(output := io.BytesIO(), "PDF", resolution=25.4 * _PRINT_PX_PER_MM, quality=95)
    return output.getvalue()


def find_corners(picture: Picture) -> tuple[Array, Array] | None:
    """The board's inner corners: their pixels, and their places on the sheet."""
    pixels, numbers, _, _ = cv2.aruco.CharucoDetector(_board()).detectBoard(
        cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    )
    if numbers is None or len(numbers) < MIN_CORNERS:
        return None
    on_sheet = np.asarray(_board().getChessboardCorners())[numbers.ravel().astype(int), :2] + BOARD_CORNER_MM
    return pixels.reshape(-1, 2).astype(np.float64), on_sheet.astype(np.float64)
