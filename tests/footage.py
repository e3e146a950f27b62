"""Made-up phone clips, drawn without the simulator so that they share none of its habits."""

import cv2
import numpy as np

BELT_BOX = (150, 260, 330, 110)
ITEM_PX = (44, 30)
_TURNS = {"down": cv2.ROTATE_90_CLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_COUNTERCLOCKWISE}


def belt_frames(
    travels_px, items, belt_colour=(70, 110, 50), shake_px=0.0, exposure=lambda index: 1.0, seed=0
):
    """A smooth belt running right in a cluttered room. Items are (start, y, length, width, colour)."""
    random = np.random.default_rng(seed)
    room = cv2.resize(
        random.integers(20, 235, (24, 32, 3), np.uint8), (640, 480), interpolation=cv2.INTER_NEAREST
    )
    x, y, width, height = BELT_BOX
    light = (1 - 0.25 * np.linspace(-1, 0.6, width) ** 2)[None, :, None]
    light = light * (1 - 0.2 * (np.abs(np.arange(width) - 200) < 14))[None, :, None]
    noise = random.normal(0, 1.5, (520, 640, 3)).round().astype(np.int8)
    sway = np.zeros(2)
    for index, travel in enumerate(travels_px):
        belt = np.full((height, width, 3), belt_colour, np.uint8)
        for start, top, length, breadth, colour in items:
            front = round(travel - start)
            cv2.rectangle(belt, (front - length + 1, top), (front, top + breadth - 1), colour, -1)
        frame = room.copy()
        frame[y - 6 : y + height + 6, x : x + width] = 215
        frame[y : y + height, x : x + width] = belt * light
        sway = 0.95 * sway + random.normal(0, shake_px * 0.3, 2)
        frame = cv2.warpAffine(frame, np.column_stack([np.eye(2), sway]), (640, 480))
        frame = cv2.convertScaleAbs(cv2.GaussianBlur(frame, (3, 3), 0.7), alpha=exposure(index))
        yield cv2.add(frame, noise[random.integers(40) :][:480], dtype=cv2.CV_8U)


def write_clip(path, frames, fps=30, direction="right"):
    writer = None
    for frame in frames:
        turned = cv2.rotate(frame, _TURNS[direction]) if direction in _TURNS else frame
        codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
        writer = writer or cv2.VideoWriter(str(path), codec, fps, turned.shape[1::-1])
        writer.write(turned)
    writer.release()
    return path


def belt_option(direction="right"):
    x, y, width, height = BELT_BOX
    boxes = {
        "right": BELT_BOX,
        "down": (480 - y - height, x, height, width),
        "left": (640 - x - width, 480 - y - height, width, height),
        "up": (y, 640 - x - width, height, width),
    }
    return ["--belt", ",".join(map(str, boxes[direction])), "--belt-width-mm", height]


def spaced_items(colours, spacing_px=230):
    return [
        (20 + index * spacing_px, 15 + 22 * (index % 3), *ITEM_PX, each) for index, each in enumerate(colours)
    ]
