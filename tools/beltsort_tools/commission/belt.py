"""The belt as the camera sees it: its place in the picture, the odometer's scale, and its look when empty."""

from typing import Any

import numpy as np

from beltsort.appliance.burst import SHEET_MM
from beltsort.errors import UserError
from beltsort.loop.lookout import site_view
from beltsort_tools.commission.chart import BOARD_WIDTH_MM
from beltsort_tools.commission.conversation import Field, Prompt, Result, Talk, measure
from beltsort_tools.commission.geometry import fit_geometry, placings_in, sightings_in
from beltsort_tools.commission.light import PLACES, WHERE
from beltsort_tools.commission.workbench import Workbench, as_jpeg

_MOST_ERROR_MM = 1.5
_MOST_WIDTH_ERROR_MM = 30
_MOST_SLIP_MM = 4.0


def chart(bench: Workbench) -> Talk:
    width = Field(
        "board",
        "Width of the printed board in mm",
        str(BOARD_WIDTH_MM),
        parse=measure(0.85 * BOARD_WIDTH_MM, 1.05 * BOARD_WIDTH_MM),
    )
    print_scale = (
        yield Prompt("board", "Printers shrink pages. Measure across the board's six squares.", (width,))
    )["board"] / BOARD_WIDTH_MM
    passes = []
    for place in PLACES:
        text = (
            f"Run the belt empty. Go on, and then lay the chart {WHERE[place]}, looking downstream, "
            "before the camera."
        )
        yield Prompt(f"chart riding {place}", text, button="Watch for it")
        passes.append(sightings_in(frames := bench.ride(), print_scale))
    found, tape_mm = fit_geometry(passes, bench.site), bench.site.belt.width_mm
    lines = [
        f"The belt runs {found.direction} through the picture. The chart fits to {found.error_mm:.2f} mm."
    ]
    if found.error_mm > _MOST_ERROR_MM:
        return Result(
            False,
            [
                *lines,
                "That is too rough. The sheet must lie flat and not slide, and the camera must not shake.",
            ],
        )
    if abs(found.seen_width_mm - tape_mm) > _MOST_WIDTH_ERROR_MM:
        cause = (
            f"The sheet's outer edges were {found.seen_width_mm:.0f} mm apart, "
            f"and the belt is {tape_mm:.0f} mm wide."
        )
        return Result(
            False, [cause, "Lay it right against each edge, or correct the width in the layout step."]
        )

    def change(document: Any) -> None:
        document["camera"].update({"direction": found.direction, "belt_box_px": list(found.box)})
        homography = [round(each, 7) for each in found.homography]
        document["optics"] = {
            "view_length_mm": found.view_length_mm,
            "homography": homography,
            "distortion": round(found.distortion, 5),
        }

    bench.edit(change)
    straightened = as_jpeg(site_view(bench.site).whole(frames.pictures[len(frames.pictures) // 2]))
    yield Prompt(
        "straightened",
        "This is the belt as the box now sees it: edge to edge, square, and running upwards.",
        picture=straightened,
    )
    return Result(
        True,
        [
            *lines,
            f"The view is {tape_mm:.0f} by {found.view_length_mm:.0f} mm. "
            f"Lens distortion is {found.distortion:+.1%} at the corners.",
        ],
    )


def odometer(bench: Workbench) -> Talk:
    yield Prompt(
        "chart riding middle",
        "Run the belt empty at its usual speed. Go on, and then lay the chart in the middle, "
        "before the camera.",
        button="Watch for it",
    )
    frames, site = bench.ride(), bench.site
    if len(placings := placings_in(frames, site)) < 3:
        raise UserError("The chart was made out in too few frames. Slow the belt for this step.")
    counted_mm = np.array([each.position_mm for each in placings])
    seen_mm = np.array([-each.on_belt(SHEET_MM[0] / 2, 95)[1] for each in placings])
    if counted_mm[-1] <= counted_mm[0]:
        raise UserError(
            "The odometer stands or counts backwards. Check its wheel, or swap the wires of A and B."
        )
    ratio, offset_mm = np.polyfit(counted_mm, seen_mm, 1)
    if (slip_mm := float(np.abs(seen_mm - ratio * counted_mm - offset_mm).max())) > _MOST_SLIP_MM:
        return Result(
            False,
            [
                f"The odometer and the picture part by {slip_mm:.0f} mm. The wheel slips, "
                "or the speed is not steady."
            ],
        )
    speed_m_per_s = ratio * frames.speed_mm_per_s / 1000
    lines = [f"The belt runs at {speed_m_per_s:.2f} m/s."]
    if speed_m_per_s > site.belt.max_speed_m_per_s:
        return Result(False, [*lines, "That is faster than planned. Slow it, or start the layout step over."])
    for key, name in (
        ("mm_per_pulse", "One pulse is {:.4g} mm."),
        ("speed_m_per_s", "The fixed speed is now {:.4g} m/s."),
    ):
        if before := getattr(site.odometer, key):
            bench.edit(lambda document: document["odometer"].update({key: round(float(before * ratio), 5)}))  # noqa: B023
            return Result(True, [*lines, name.format(before * ratio)])
    return Result(
        bool(abs(ratio - 1) < 0.02),
        [*lines, f"The picture's own odometer is off by {1 / ratio - 1:+.1%}, and 2% passes."],
    )


def empty_belt(bench: Workbench) -> Talk:
    yield Prompt("empty", "Take the sheets off, and run the belt empty.", button="Measure")
    found = bench.ask("calibrate")
    blind = (
        "Nothing fixed is in view beside the belt, so a knock would go unnoticed. "
        "Let the camera see the rails."
    )
    return Result(
        True,
        [
            f"The belt's brightness is {found['level']:.0f} of 255. Wrote {bench.box.calibration}.",
            *[blind] * (not found["has_landmarks"]),
        ],
    )
