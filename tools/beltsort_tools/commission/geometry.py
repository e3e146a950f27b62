"""The camera's perspective and distortion, from the chart as it rides through the view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares

from beltsort.appliance.burst import SHEET_MM
from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.loop.lookout import site_view
from beltsort.scan.optics import project
from beltsort.site.geometry import Box, Direction
from beltsort.site.schema import Site
from beltsort_tools.commission.chart import find_corners
from beltsort_tools.commission.workbench import Frames

NOT_FOUND = "The chart was not made out. Lay it flat with its print up, and see the exposure and focus steps."
_SHORTEST_VIEW_MM, _LONGEST_VIEW_MM = 120, 900

Sighting = tuple[Array, Array]
"""Pixels, and the same points on the sheet."""


@dataclass(frozen=True)
class Geometry:
    homography: list[float]
    distortion: float
    view_length_mm: float
    box: Box
    direction: Direction
    error_mm: float
    seen_width_mm: float
    """From the sheet's outer edges in the outermost passes."""


def sightings_in(frames: Frames, print_scale: float) -> list[Sighting]:
    found = [(each[0], each[1] * print_scale) for each in map(find_corners, frames.pictures) if each]
    if len(found) < 3:
        raise UserError(f"{NOT_FOUND} If the belt is fast, slow it for this step.")
    return found


def _turn(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def fit_geometry(passes: Sequence[Sequence[Sighting]], site: Site) -> Geometry:
    """In each pass the sheet keeps its place across the belt and its angle, and only travels."""
    size_px = site.camera.width_px, site.camera.height_px
    views = [(index, *sighting) for index, each in enumerate(passes) for sighting in each]
    first, poses = _first_guess(passes, size_px)
    count = len(passes)

    def belt_points(values: Array) -> list[Array]:
        across, angles, alongs = np.split(values[9:], [count, 2 * count])
        return [
            on_sheet @ _turn(angles[index]).T + (across[index], along)
            for (index, _, on_sheet), along in zip(views, alongs, strict=True)
        ]

    def misses_px(values: Array) -> Array:
        seen = project(np.concatenate(belt_points(values)), values[:8], values[8], size_px)
        # The last two pin the origin, which is otherwise free.
        pins = values[[9, 9 + 2 * count]] - poses[[0, 2 * count]]
        return np.append((seen - np.concatenate([pixels for _, pixels, _ in views])).ravel(), pins)

    fit = least_squares(
        misses_px, np.concatenate([first, [0], poses]), loss="soft_l1", f_scale=0.5, x_scale="jac"
    ).x
    edges_mm = [
        fit[9 + index] + (_turn(fit[9 + count + index]) @ (x, SHEET_MM[1] / 2))[0]
        for index in range(count)
        for x in (0, SHEET_MM[0])
    ]
    matrix, distortion, width_mm = np.append(fit[:8], 1).reshape(3, 3), float(fit[8]), site.belt.width_mm
    middle = np.linalg.solve(matrix, [0, 0, 1])
    # The tape gives the width. The passes give the middle, in which the paper's margins cancel.
    left_m = (min(edges_mm) + max(edges_mm) - width_mm) / 2000
    matrix = matrix @ [[1, 0, left_m], [0, 1, middle[1] / middle[2]], [0, 0, 1]]
    homography = (matrix / matrix[2, 2]).ravel()[:8]

    def outline_px(length_mm: float) -> Array:
        grid = np.meshgrid(np.linspace(0, width_mm, 9), np.linspace(-length_mm / 2, length_mm / 2, 9))
        return project(np.stack(grid, axis=-1), homography, distortion, size_px).reshape(-1, 2)

    def margin_px(length_mm: float) -> float:
        pixels = outline_px(length_mm)
        return float(min(pixels.min(), (np.array(size_px) - 1 - pixels).min()))

    # Beyond where the chart was seen, the fit is a guess.
    reach_mm = np.abs(np.concatenate(belt_points(fit))[:, 1] - 1000 * middle[1] / middle[2]).max() + 40
    length_mm = next(
        (mm for mm in range(int(min(2 * reach_mm, _LONGEST_VIEW_MM)), 60, -6) if margin_px(mm) >= 0), 0
    )
    if length_mm < _SHORTEST_VIEW_MM:
        raise UserError("The camera does not see both edges of the belt. Raise it, or move it across.")
    low, high = (
        outline_px(length_mm).min(axis=0).clip(0),
        np.minimum(outline_px(length_mm).max(axis=0), size_px),
    )
    ahead, behind, left, right = project(
        np.array([[width_mm / 2, -10], [width_mm / 2, 10], [0, 0], [width_mm, 0]]),
        homography,
        distortion,
        size_px,
    )
    step_x, step_y = ahead - behind
    direction: Direction = (
        ("right" if step_x > 0 else "left") if abs(step_x) > abs(step_y) else ("down" if step_y > 0 else "up")
    )
    mm_per_px = width_mm / float(np.linalg.norm(right - left))
    return Geometry(
        homography.tolist(),
        distortion,
        length_mm,
        (round(low[0]), round(low[1]), int(high[0]) - round(low[0]), int(high[1]) - round(low[1])),
        direction,
        float(np.sqrt(2 * np.square(misses_px(fit)[:-2]).mean())) * mm_per_px,
        float(max(edges_mm) - min(edges_mm)),
    )


def _first_guess(passes: Sequence[Sequence[Sighting]], size_px: Sequence[int]) -> tuple[Array, Array]:
    """A camera that looks straight down, turned so that the sheet travels towards lower y."""

    def similarity(sighting: Sighting) -> Array:
        return np.asarray(cv2.estimateAffinePartial2D(sighting[1], sighting[0], ransacReprojThreshold=50)[0])

    placings = [[similarity(each) for each in sightings] for sightings in passes]
    px_per_mm = float(np.mean([np.hypot(*each[:, 0]) for placing in placings for each in placing]))
    travel = np.sum([(placing[-1] - placing[0]) @ (105, 95, 1) for placing in placings], axis=0)
    if np.linalg.norm(travel) < 50 * px_per_mm:
        raise UserError("The chart hardly moved. The belt must run for this step.")
    turn = _turn(np.arctan2(travel[0], -travel[1]))
    centre = (np.array(size_px) - 1) / 2
    corners_mm = [[turn.T @ (each[:, 2] - centre) / px_per_mm for each in placing] for placing in placings]
    angles = [np.arctan2(*(turn.T @ placing[len(placing) // 2][:, 0])[::-1]) for placing in placings]
    poses = [
        *(np.mean(each, axis=0)[0] for each in corners_mm),
        *angles,
        *(corner[1] for each in corners_mm for corner in each),
    ]
    linear = turn * px_per_mm * 2000 / np.hypot(*np.array(size_px))
    return np.append(np.column_stack([linear, (0, 0)]).ravel(), (0, 0)), np.array(poses)


@dataclass(frozen=True)
class Placing:
    """Where the chart lies in one frame, for a site whose optics are measured."""

    to_belt: Array
    """From sheet millimetres to belt millimetres."""
    position_mm: float

    @property
    def scale(self) -> float:
        return float(np.hypot(*self.to_belt[:, 0]))

    def on_belt(self, x_mm: float, y_mm: float) -> Array:
        return np.asarray(self.to_belt @ (x_mm, y_mm, 1))

    def on_sheet(self, x_mm: float, y_mm: float) -> Array:
        return np.linalg.solve(self.to_belt[:, :2], (x_mm, y_mm) - self.to_belt[:, 2])


def placings_in(frames: Frames, site: Site) -> list[Placing]:
    view, placings = site_view(site), []
    for picture, position_mm in zip(frames.pictures, frames.positions_mm, strict=True):
        if found := find_corners(view.whole(picture)):
            on_belt = (found[0] + 0.5 - (0, view.scan_line_px)) * view.mm_per_px
            placings.append(
                Placing(
                    cv2.estimateAffinePartial2D(found[1], on_belt, method=cv2.LMEDS)[0], float(position_mm)
                )
            )
    if not placings:
        raise UserError(NOT_FOUND)
    return placings
