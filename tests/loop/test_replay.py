import cv2
import numpy as np
import pytest

from beltsort.sensors.video import read_video
from footage import ITEM_PX, belt_frames, belt_option, spaced_items, write_clip

COLOURS = [(230, 230, 230), (40, 40, 200), (90, 140, 180)]
STEADY = np.arange(0, 900, 7.0)


def sizes(records):
    return np.array([(record["length_mm"], record["width_mm"]) for record in records])


def test_plugs(beltsort, data, tmp_path):
    records = beltsort("replay", data / "clips/plugs.mp4", "--json", "--picture", "belt.png").records
    assert len(records) in (4, 5)
    # In a single frame a plug is 1.8 times as long as it is wide, and a cone's foot is square.
    assert np.divide(*sizes(records)[:4].T) == pytest.approx([1.8, 1.8, 1.8, 1.0], rel=0.07)
    assert all({"grade", "confidence", "mass_g"} <= record.keys() for record in records)
    assert (tmp_path / "belt.png").exists()


def test_bolt(beltsort, data):
    (record,) = beltsort("replay", data / "clips/bolt.gif", "--json").records
    assert 5 < record["width_mm"] / record["length_mm"] < 8


@pytest.mark.parametrize(
    ("direction", "travels_px", "scene"),
    [
        ("right", STEADY, {"shake_px": 3}),
        ("down", STEADY, {"exposure": lambda index: 1 + 0.3 * (index // 30 % 2)}),
        ("left", STEADY, {"belt_colour": (190, 190, 185)}),
        ("up", np.r_[np.arange(0, 205, 7.0), [205] * 60, np.arange(205, 900, 7.0)], {}),
    ],
    ids=["shaking hand", "exposure jumps", "white belt", "stop with an item on the scan line"],
)
def test_a_phone_clip_of_a_small_smooth_belt(beltsort, tmp_path, direction, travels_px, scene):
    clip = write_clip(
        tmp_path / "c.mp4", belt_frames(travels_px, spaced_items(COLOURS), **scene), direction=direction
    )
    outcome = beltsort("replay", clip, *belt_option(direction), "--json")
    assert f"runs {direction}" in outcome.err
    assert sizes(outcome.records) == pytest.approx(np.array([ITEM_PX] * 3), abs=7)


def test_an_item_longer_than_the_view_beside_a_short_one(beltsort, tmp_path):
    items = [(20, 20, 500, 30, COLOURS[0]), (250, 70, *ITEM_PX, COLOURS[1])]
    clip = write_clip(tmp_path / "c.mp4", belt_frames(np.arange(0, 1300, 7.0), items))
    records = beltsort("replay", clip, *belt_option(), "--json").records
    assert sizes(records) == pytest.approx(np.array([ITEM_PX, (500, 30)]), abs=10)


def test_a_cut_off_video_gives_its_items_and_then_the_cause(beltsort, tmp_path):
    clip = write_clip(tmp_path / "c.avi", belt_frames(STEADY, spaced_items(COLOURS)))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 10])
    outcome = beltsort("replay", clip, *belt_option(), "--json", fails=True)
    assert sizes(outcome.records)[0] == pytest.approx(ITEM_PX, abs=7)
    assert "c.avi: the video is cut off" in outcome.err


def test_videos_that_cannot_be_replayed(beltsort, tmp_path):
    still = write_clip(tmp_path / "still.mp4", belt_frames([100] * 20, spaced_items(COLOURS)))
    (tmp_path / "cut.mp4").write_bytes(still.read_bytes()[:-2000])
    (tmp_path / "empty.mp4").touch()
    for arguments, cause in [
        (["cut.mp4"], "cut.mp4: is not a video, or is cut off"),
        (["empty.mp4"], "empty.mp4: the file is empty"),
        (["gone.mp4"], "gone.mp4: No such file"),
        (["still.mp4"], "nothing is seen to travel"),
        (["still.mp4", "--belt", "600,0,100,100"], "must lie inside the 640x480 picture"),
        (["still.mp4", "--belt", "1,2,3"], "four whole numbers"),
    ]:
        assert cause in beltsort("replay", *arguments, fails=True).err


def test_bars_around_the_picture_and_a_bright_first_frame(beltsort, data, tmp_path):
    frames = (
        cv2.resize(frame.picture, (320, 180)) for frame in read_video(data / "clips/plugs.mp4", 30_000_000)
    )
    padded = (np.pad(picture, ((100, 200), (150, 170), (0, 0)), constant_values=128) for picture in frames)
    assert len(beltsort("replay", write_clip(tmp_path / "c.mp4", padded), "--json").records) == 5
