"""Exposure, flicker, white balance, focus and the flat field."""

from typing import Any

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture
from beltsort.errors import UserError
from beltsort.loop.lookout import site_view
from beltsort.scan.optics import light_terms, sample_at
from beltsort.site.schema import Site
from beltsort_tools.commission.chart import SQUARE_MM, find_corners
from beltsort_tools.commission.conversation import Field, Prompt, Result, Talk, optional
from beltsort_tools.commission.geometry import NOT_FOUND
from beltsort_tools.commission.layout import longest_exposure_us
from beltsort_tools.commission.workbench import Workbench, as_jpeg

PLACES = ("left", "middle", "right")
WHERE = {"left": "against the left edge", "middle": "in the middle", "right": "against the right edge"}
WHITE_LEVEL = 215
_MOST_GAIN = 8.0
_MOST_FLICKER = 0.03
_MOST_BLUR_MM = 3.5
_MOST_FALL_OFF = 2.5
_TRIES = 6


def _sheet_in(picture: Picture) -> Mask:
    """The largest bright patch, without its rim."""
    grey = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (5, 5))
    rim = np.ones((max(min(grey.shape) // 25, 3),) * 2, np.uint8)
    bright = cv2.erode(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1], rim, borderValue=(0,))
    count, patches, sizes, _ = cv2.connectedComponentsWithStats(bright)
    # Rails are bright too, but long and thin.
    roundness = np.minimum(sizes[1:, cv2.CC_STAT_WIDTH], sizes[1:, cv2.CC_STAT_HEIGHT])
    return np.asarray(patches == 1 + np.argmax(roundness) if count > 1 else bright, np.uint8)


def exposure(bench: Workbench) -> Talk:
    yield Prompt(
        "white still",
        "Stop the belt. Lay a white sheet under the middle of the camera, "
        "with the lamp and hood as they will be.",
        button="Measure",
    )
    longest_us = longest_exposure_us(bench.site)
    for attempt in range(_TRIES):
        camera, pictures = bench.site.camera, bench.still().pictures
        if not (sheet := _sheet_in(pictures[-1])).any():
            raise UserError("No white sheet is to be seen. Check the lamp and the lens cap.")
        levels = np.array([cv2.mean(picture, sheet)[:3] for picture in pictures])
        white = np.maximum(levels.mean(axis=0), 1)
        is_clipped, has_gains = white.max() > 248, camera.kind == "pi"
        light = (
            camera.exposure_us
            * (camera.gain if has_gains else 1)
            * (0.5 if is_clipped else WHITE_LEVEL / white.max())
        )
        keys: dict[str, float] = {"exposure_us": int(np.clip(light, 20, longest_us))}
        if has_gains:
            keys["gain"] = round(float(np.clip(light / keys["exposure_us"], 1, _MOST_GAIN)), 2)
            if not is_clipped:
                keys["blue_gain"] = round(float(np.clip(camera.blue_gain * white[1] / white[0], 0.1, 8)), 2)
                keys["red_gain"] = round(float(np.clip(camera.red_gain * white[1] / white[2], 0.1, 8)), 2)
        if attempt == _TRIES - 1 or all(
            abs(value / getattr(camera, key) - 1) < 0.04 for key, value in keys.items()
        ):
            break
        bench.edit(lambda document: document["camera"].update(keys))  # noqa: B023
    flicker = float(np.ptp(levels[:, 1]) / white[1])
    troubles = [
        *["It is too dark. Fit a brighter lamp, open the aperture or slow the belt."]
        * bool(white.max() < 0.6 * WHITE_LEVEL),
        *["It is too bright. Close the aperture."] * bool(is_clipped),
        *["The light flickers. Use a DC lamp, and shade the belt from the hall's lights."]
        * (flicker > _MOST_FLICKER),
    ]
    return Result(
        not troubles,
        [
            f"The exposure is {camera.exposure_us} microseconds, "
            f"in which the belt moves {camera.exposure_us * bench.site.belt.max_speed_m_per_s / 1000:.1f} "
            "mm.",
            f"White reads {white[2]:.0f}, {white[1]:.0f}, {white[0]:.0f} in red, green and blue, "
            f"and varies by {flicker:.1%}.",
            *troubles,
        ],
    )


def blur_mm(picture: Picture) -> float | None:
    """How wide the board's edges are, from a tenth to nine tenths of their height. None without the board."""
    if (found := find_corners(picture)) is None:
        return None
    grey, across_mm = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32), np.arange(-3, 3.01, 0.25)
    to_picture, widths = cv2.findHomography(found[1], found[0])[0], []
    for corner in found[1]:
        line = corner + np.column_stack([across_mm, np.full_like(across_mm, SQUARE_MM / 2)])
        for points in (line, line[:, ::-1] - corner[::-1] + corner):
            pixels = cv2.perspectiveTransform(points[None], to_picture).astype(np.float32)
            profile = sample_at(grey, pixels).ravel()
            widths.append(
                0.25
                * np.count_nonzero(
                    np.abs(profile - (profile.max() + profile.min()) / 2) < 0.4 * np.ptp(profile)
                )
            )
    return float(np.median(widths))


def focus(bench: Workbench) -> Talk:
    yield Prompt(
        "chart still",
        "With the belt stopped, lay the chart under the middle of the camera.",
        button="Measure",
    )
    while True:
        blur = blur_mm(picture := bench.still().pictures[-1])
        score = (
            NOT_FOUND
            if blur is None
            else f"Edges are {blur:.1f} mm wide. Less is sharper, and {_MOST_BLUR_MM:g} mm passes."
        )
        is_sharp = blur is not None and blur <= _MOST_BLUR_MM
        choice = Field("next", "Now", "done" if is_sharp else "measure again", ("measure again", "done"))
        answers = yield Prompt(
            "focus",
            f"{score} Turn the focus ring until it is least, then lock it.",
            (choice,),
            as_jpeg(picture),
        )
        if answers["next"] == "done":
            return Result(is_sharp, [score])


def _box_px(text: str) -> list[int]:
    if len(numbers := text.replace(",", " ").split()) != 4 or not all(map(str.isdecimal, numbers)):
        raise ValueError("give x, y, width and height in pixels, or leave it empty")
    return list(map(int, numbers))


def flat_field(bench: Workbench) -> Talk:
    site = bench.site
    assert site.optics
    site = site.model_copy(update={"optics": site.optics.model_copy(update={"flat_field": None})})
    samples = []
    for place in PLACES:
        yield Prompt(
            f"white riding {place}",
            f"Run the belt empty. Go on, and then lay the white sheet {WHERE[place]}, before the camera.",
            button="Watch for it",
        )
        frames = bench.ride()
        samples += [_white_samples(site, picture) for picture in frames.pictures]
    points_mm, levels = (np.concatenate(each) for each in zip(*samples, strict=True))
    if len(levels) < 200 or (levels.max(axis=1) > 252).mean() > 0.05:
        raise UserError("The white sheet was not made out, or is overexposed. Do the exposure step again.")
    terms = light_terms(points_mm, site.belt.width_mm, site.view_length_mm(site.camera))
    wanted, fits = np.log(WHITE_LEVEL / np.maximum(levels, 1)), np.ones(len(levels), bool)
    for _ in range(3):
        # The slight pull towards zero keeps the fit tame where no sheet passed.
        weights = np.linalg.solve(
            terms[fits].T @ terms[fits] + 0.01 * np.eye(terms.shape[1]), terms[fits].T @ wanted[fits]
        )
        misses = np.abs(wanted - terms @ weights).max(axis=1)
        fits = misses <= 3 * np.median(misses) + 1e-3
    fall_off = float(np.exp(np.ptp(terms @ weights[:, 1])))
    lines = [f"The darkest part of the belt gets {1 / fall_off:.0%} of the light of the brightest."]
    if fall_off > _MOST_FALL_OFF:
        return Result(False, [*lines, "That is too uneven to correct. Move or add lamps."])
    now = ", ".join(map(str, site.camera.white_box_px or []))
    reference = Field(
        "white", "Its box in this picture, as x, y, width, height, or none", now, parse=optional(_box_px)
    )
    text = "A white tile beside the belt, in view and kept clean, lets the box correct for the lamp's ageing."
    box_px = (yield Prompt("white reference", text, (reference,), as_jpeg(frames.pictures[0])))["white"]

    def change(document: Any) -> None:
        document["optics"]["flat_field"] = weights.T.round(5).tolist()
        document["camera"].pop("white_box_px", None)
        document["camera"].update({"white_box_px": box_px} if box_px else {})

    bench.edit(change)
    return Result(
        True, [*lines, f"That and the colour cast are corrected, to within {np.median(misses):.1%}."]
    )


def _white_samples(site: Site, picture: Picture) -> tuple[Array, Array]:
    view = site_view(site)
    belt: Array = cv2.blur(view.whole(picture), (5, 5))
    sheet = _sheet_in(belt) & (belt[..., 1] > 0.25 * WHITE_LEVEL + 0.8 * np.percentile(belt[..., 1], 5))
    rows, columns = (each * 8 for each in np.nonzero(sheet[::8, ::8]))
    return (np.column_stack([columns, rows - view.scan_line_px]) + 0.5) * view.mm_per_px, belt[
        rows, columns
    ].astype(float)
