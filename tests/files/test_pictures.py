import cv2
import numpy as np
import pytest
from PIL import Image

from beltsort.errors import UserError
from beltsort.files.pictures import read_picture, write_picture

RGB = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
BGR, GREY = RGB[..., ::-1], np.repeat(RGB[..., :1], 3, axis=2)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [(GREY[..., 0], GREY), (GREY[..., 0] * np.uint16(257), GREY), (BGR * np.uint16(257), BGR), (BGR, BGR)],
    ids=["grey", "grey 16-bit", "colour 16-bit", "colour"],
)
def test_depth_and_channels(tmp_path, suffix, stored, expected):
    cv2.imwrite(str(path := tmp_path / f"p.{suffix}"), stored)
    picture, mask = read_picture(path)
    assert np.array_equal(picture, expected)
    assert mask is None


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(RGB, turns)).save(tmp_path / "p.png", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "p.png")[0], BGR)


def test_alpha_is_the_mask(tmp_path):
    mask = (RGB[..., 0] > 100).astype(np.uint8)
    write_picture(tmp_path / "p.png", BGR, mask)
    assert np.array_equal(read_picture(tmp_path / "p.png")[1], mask)
    write_picture(tmp_path / "p.png", BGR, mask * 0)
    with pytest.raises(UserError, match="transparent all over"):
        read_picture(tmp_path / "p.png")


def test_bad_pictures_are_named_and_the_good_ones_still_graded(beltsort, tmp_path):
    for name in ("good.jpg", "cut.jpg", "cut.png"):
        Image.fromarray(RGB).save(tmp_path / name)
    for name in ("cut.jpg", "cut.png"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-200])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("not a picture")
    Image.fromarray(RGB[:1, :1]).save(tmp_path / "dot.png")
    names = ["cut.jpg", "cut.png", "good.jpg", "empty.jpg", "text.jpg", "gone.jpg", "dot.png"]
    outcome = beltsort("classify", *names, "--json", fails=True)
    assert [record["file"] for record in outcome.records] == ["good.jpg", "dot.png"]
    causes = [
        "cut.jpg: the picture is cut off",
        "cut.png: the picture is cut off",
        "empty.jpg: the file is empty",
    ]
    for cause in [*causes, "text.jpg: is not a picture", "gone.jpg: No such file"]:
        assert cause in outcome.err
