"""An item's height picture: its region, its missing pixels, and the 24 features of Díaz-Romero et al."""

import math

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture

STURDY_FEATURES = (
    "low_height",
    "middle_height",
    "high_height",
    "slope",
    "roughness",
    "core_area",
    "core_width",
    "core_length",
)
_MIN_REGION_MM = 1.0
_MOST_MISSING = 0.7


def clip_heights(heights_mm: Array) -> Array:
    """The paper's clipping at three standard deviations, which removes the spikes that shiny metal gives."""
    mean, spread = float(heights_mm.mean()), float(heights_mm.std())
    return heights_mm.clip(max(mean - 3 * spread, 0), max(mean + 3 * spread, 0))


def find_region(heights_mm: Array) -> Mask | None:
    """The paper's region finding: the largest outer contour of what stands above the belt's noise."""
    heights_mm = cv2.medianBlur(clip_heights(np.nan_to_num(heights_mm)), 3)
    border: Array = np.concatenate([heights_mm[[0, -1]].ravel(), heights_mm[:, [0, -1]].ravel()])
    raised = heights_mm > np.median(border) + max(_MIN_REGION_MM, 0.08 * float(heights_mm.max()))
    outlines, _ = cv2.findContours(raised.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    return cv2.fillPoly(np.zeros(raised.shape, np.uint8), [max(outlines, key=cv2.contourArea)], (1,))


def mend_heights(heights_mm: Array, mask: Mask) -> Array | None:
    """Clipped heights on the item and 0 around it, with gaps filled. None if most of the item is missing."""
    on_item = mask > 0
    known = (on_item & ~np.isnan(heights_mm)).astype(np.float32)
    if known.sum() <= (1 - _MOST_MISSING) * on_item.sum():
        return None
    mended = np.nan_to_num(heights_mm) * known
    for window_px in (5, 15, 61, 2 * max(mask.shape) + 1):
        if not (gaps := on_item & (known == 0)).any():
            break
        support = cv2.blur(known, (window_px, window_px), borderType=cv2.BORDER_CONSTANT)
        gaps &= support > 0.5 / window_px**2
        mended[gaps] = (
            cv2.blur(mended, (window_px, window_px), borderType=cv2.BORDER_CONSTANT)[gaps] / support[gaps]
        )
        known[gaps] = 1
    mended[on_item] = clip_heights(mended[on_item])
    return np.asarray(mended, np.float32)


def relief_picture(heights_mm: Array, mm_per_px: float) -> Picture:
    """Height, slope and curvature as three channels, for a network that was made for colour."""
    smooth = cv2.GaussianBlur(heights_mm, (0, 0), 1)
    slope = np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / (8 * mm_per_px)
    channels = [
        160 * np.arctan(slope),
        25 * np.sqrt(heights_mm),
        128 + 80 * np.arctan(cv2.Laplacian(smooth, -1)),
    ]
    return np.asarray(np.dstack(channels).clip(0, 255), np.uint8)


def height_features(heights_mm: Array, mask: Mask, mm_per_px: float) -> dict[str, float]:
    """The paper's Table II, in millimetres. Its last two entries are products, though printed as ratios."""
    points = np.asarray(cv2.findNonZero(mask))
    left, top, columns, rows = cv2.boundingRect(points)
    (x, y), sides, angle = cv2.minAreaRect(points)
    width, length = ((side + 1) * mm_per_px for side in sorted(sides))
    heights = heights_mm[mask > 0].astype(np.float64)
    pixel_area, lowest = mm_per_px**2, float(heights.min())
    relief = max(float(heights.max()) - lowest, 0.1)
    box_area, volume = length * width, float(heights.sum()) * pixel_area
    above_lowest = volume - lowest * len(heights) * pixel_area
    small, middle, big = sorted((length, width, relief))
    return {
        "centre_x": (x - left) * mm_per_px,
        "centre_y": (y - top) * mm_per_px,
        "centre_z": float(heights_mm[top + rows // 2, left + columns // 2]),
        "length": length,
        "width": width,
        "mean_height": float(heights.mean()),
        "max_height": float(heights.max()),
        "min_height": lowest,
        "angle": angle % 90,
        "estimated_area": box_area,
        "filled_area": len(heights) * pixel_area / box_area,
        "root_area": math.sqrt(box_area),
        "intensity": volume,
        "zero_intensity": above_lowest,
        "non_zero_mask": (rows * columns - len(heights)) * pixel_area,
        "estimated_volume": box_area * relief,
        "object_volume": volume / box_area,
        "root_volume": math.sqrt(box_area * relief),
        "filled_volume": above_lowest / (box_area * relief),
        "empty_volume": box_area * relief - above_lowest,
        "big_over_middle": big / middle,
        "big_over_small": big / small,
        "big_times_middle": big * middle,
        "middle_times_small": middle * small,
    }


def sturdy_features(heights_mm: Array, mask: Mask, mm_per_px: float) -> dict[str, float]:
    """Our own. Unlike extremes and boxes, they shrug off noise and a rim of belt inside the outline."""
    low, middle, high = np.quantile(heights_mm[mask > 0], [0.25, 0.5, 0.9]).tolist()
    smooth = cv2.GaussianBlur(heights_mm, (0, 0), 1.5 / mm_per_px)
    inner = cv2.erode(mask, np.ones((2 * round(4 / mm_per_px) + 1,) * 2, np.uint8), borderValue=(0,))
    inside = (inner if inner.any() else mask) > 0
    slopes = np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / (8 * mm_per_px)
    core = cv2.moments(((heights_mm >= 0.35 * high) & (mask > 0)).astype(np.uint8))
    variances = np.linalg.eigvalsh([[core["mu20"], core["mu11"]], [core["mu11"], core["mu02"]]]) / max(
        core["m00"], 1
    )
    narrow, long = (np.sqrt(variances.clip(0)) * mm_per_px).tolist()
    values = (
        low, middle, high, float(np.median(slopes[inside])),
        float(np.abs(cv2.Laplacian(smooth, -1))[inside].mean()) / mm_per_px**2,
        core["m00"] * mm_per_px**2, narrow, long,
    )  # fmt: skip
    return dict(zip(STURDY_FEATURES, values, strict=True))
