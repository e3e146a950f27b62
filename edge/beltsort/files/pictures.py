"""Picture files, upright and in 8 bits."""

import io
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from beltsort.arrays import Array, Mask, Picture
from beltsort.errors import UserError
from beltsort.files.text import write_atomically

PICTURE_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_SCALE_KEY = "beltsort mm_per_px"
MAX_PICTURE_PIXELS = 80_000_000


def read_picture(path: Path) -> tuple[Picture, Mask | None]:
    """The picture, and the item's mask if the file has transparent parts."""
    return read_scaled_picture(path)[:2]


def read_scaled_picture(path: Path) -> tuple[Picture, Mask | None, float | None]:
    """The same, and the millimetres per pixel of a picture that beltsort saved."""
    image = _decode(path)
    scale = str(image.info.get(_SCALE_KEY, ""))
    return *_to_arrays(image, path), float(scale) if re.fullmatch(r"\d{1,3}\.\d+", scale) else None


def read_levels(path: Path) -> Array:
    """A 16-bit grey picture as it is, such as heights or distances."""
    if not (image := _decode(path)).mode.startswith("I"):
        raise UserError(f"{path}: is not 16-bit grey, as depth must be. Save it as a 16-bit grey PNG.")
    return np.asarray(image, np.uint16)


def write_levels(path: Path, levels: Array) -> None:
    write_atomically(path, cv2.imencode(".png", levels.astype(np.uint16))[1].tobytes())


def _decode(path: Path) -> Image.Image:
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    with file:
        if not file.peek(1):
            raise UserError(f"{path}: the file is empty. Copy it again.")
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(file)
            if image.width * image.height > MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
        except UnidentifiedImageError:
            raise UserError(
                f"{path}: is not a picture, or its start is damaged. Use JPEG, PNG or TIFF of 8 or 16 bits."
            ) from None
        except Image.DecompressionBombError:
            raise UserError(f"{path}: has over {MAX_PICTURE_PIXELS:,} pixels. Scale it down.") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise UserError(f"{path}: the picture is cut off or damaged ({error}). Copy it again.") from None
    return image


def _to_arrays(image: Image.Image, path: Path) -> tuple[Picture, Mask | None]:
    if image.mode == "F":
        raise UserError(f"{path}: holds floating-point pixels. Save it with 8 or 16 bits a channel.")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR), None
    pixels = np.asarray(image.convert("RGBA"))
    mask = (pixels[:, :, 3] >= 128).astype(np.uint8)
    if not mask.any():
        raise UserError(f"{path}: is transparent all over, so it shows no item. Remove its alpha channel.")
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGR), None if mask.all() else mask


def write_picture(
    path: Path, picture: Picture, mask: Mask | None = None, mm_per_px: float | None = None
) -> None:
    """Write a PNG, with the mask as alpha."""
    image = Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    if mask is not None:
        image.putalpha(Image.fromarray((mask > 0).astype(np.uint8) * np.uint8(255)))
    output, notes = io.BytesIO(), PngInfo()
    if mm_per_px:
        notes.add_text(_SCALE_KEY, f"{mm_per_px:.6f}")
    image.save(output, "PNG", compress_level=1, pnginfo=notes)
    write_atomically(path, output.getvalue())


def scaled_to(picture: Picture, longest_px: float) -> Picture:
    scale = longest_px / max(picture.shape)
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def list_pictures(folder: Path) -> list[Path]:
    """All pictures below a folder, without the hidden files that operating systems leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )
