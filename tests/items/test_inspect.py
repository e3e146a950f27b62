import json

import cv2
import numpy as np

SCRAP_BOX_PX2 = 100 * 100


def overlap(a, b):
    width, height = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def recall_and_precision(records, truth):
    """Scraps and items cut by the edge have no outline, so such a report is not counted as false."""
    hits = false = 0
    for file, outlines in truth.items():
        reports = [record for record in records if record["file"] == file]
        for outline in outlines:
            box = cv2.boundingRect(np.array(outline["outline"]))
            if match := next((each for each in reports if overlap(each["box"], box) >= 0.5), None):
                hits += 1
                reports.remove(match)
        false += sum(
            not each["cut_by_edge"] and np.prod(each["box"][2:]) >= SCRAP_BOX_PX2 for each in reports
        )
    return hits / sum(map(len, truth.values())), hits / (hits + false)


def test_items_on_a_real_dirty_belt(beltsort, data):
    records = beltsort("inspect", data / "belt-frames/frames", "--json").records
    truth = json.loads((data / "belt-frames/truth.json").read_text())
    # The finder's settings were chosen on stills 0 to 9, 20 to 29 and so on.
    held_back = {file: outlines for file, outlines in truth.items() if int(file[:3]) // 10 % 2}
    recall, precision = recall_and_precision(records, held_back)
    print(f"held back: recall {recall:.1%}, precision {precision:.1%}")
    print("all stills: recall {:.1%}, precision {:.1%}".format(*recall_and_precision(records, truth)))
    assert recall >= 0.9
    assert precision >= 0.9


def test_large_stills_a_broken_one_and_a_stranger(beltsort, tmp_path):
    (folder := tmp_path / "stills").mkdir()
    assert "learning the belt takes 3 stills" in beltsort("inspect", folder, fails=True).err
    for index in range(4):
        still = np.full((1080, 1920, 3), 60, np.uint8)
        still[300:600, 120 + 420 * index :][:, :240] = 220
        cv2.imwrite(str(folder / f"{index}.png"), still)
    cv2.imwrite(str(folder / "other.png"), still[:99])
    (folder / "broken.jpg").touch()
    outcome = beltsort("inspect", folder, "--json", "--save", "items", fails=True)
    assert [record["box"] for record in outcome.records] == [[120 + 420 * n, 300, 240, 300] for n in range(4)]
    assert "broken.jpg: the file is empty" in outcome.err
    assert "other.png: is not the size" in outcome.err
    assert len(list((tmp_path / "items").iterdir())) == 4
