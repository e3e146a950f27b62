"""beltsort replay"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import AsJson, BundlePath, SaveFolder, parse_box, within
from beltsort.cli.output import print_decision, require_writable
from beltsort.errors import UserError
from beltsort.site.geometry import Direction

_ASSUMED_WIDTH_MM = 600.0
_MIN_ITEM_SHARE = 0.04
_log = logging.getLogger(__name__)


def replay(
    clip: Annotated[Path, typer.Argument(help="A video of a belt, or a recording.")],
    belt: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="The belt's box in the picture.")
    ] = None,
    direction: Annotated[
        Direction | None, typer.Option(help="The way that items travel, if not found.")
    ] = None,
    belt_width_mm: Annotated[
        float | None, within(10, 5000, "Sets the scale. Without it, 600 is assumed.")
    ] = None,
    min_item_mm: Annotated[
        float | None, within(1, 1000, "Smaller is dirt. Default: 4% of the width.")
    ] = None,
    depth: Annotated[Path | None, typer.Option(help="A depth recording of the same view.")] = None,
    bundle: BundlePath = None,
    picture: Annotated[Path | None, typer.Option(help="Write the stitched belt to this PNG.")] = None,
    save: SaveFolder = None,
    as_json: AsJson = False,
) -> None:
    """List the items in a video of a belt, or decide those of a recording again."""
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.verdict import Grader
    from beltsort.loop.annotate import Annotation
    from beltsort.loop.clip import Clip
    from beltsort.loop.replay import Replay
    from beltsort.loop.survey import survey_clip
    from beltsort.recording.player import is_recording

    if is_recording(clip):
        if any(each is not None for each in (belt, direction, belt_width_mm, min_item_mm, depth, picture)):
            raise UserError(f"{clip}: a recording holds its own site. Give only --bundle, --save and --json.")
        _replay_recording(clip, bundle, save, as_json)
        return
    if picture:
        require_writable(picture)
    width_mm = belt_width_mm or _ASSUMED_WIDTH_MM
    footage = Clip(clip, None if belt is None else parse_box(belt, "--belt"), depth)
    survey = survey_clip(footage, direction, width_mm)
    _log.info("The belt runs %s.", survey.view.direction)
    if not belt_width_mm:
        _log.info("Sizes and masses assume that it is %g mm wide: see --belt-width-mm.", width_mm)
    player = Replay(survey, Grader(load_bundle(bundle)), min_item_mm or _MIN_ITEM_SHARE * width_mm)
    annotation = Annotation(player.lookout, length_px=6000)
    count, fault = 0, None
    for decisions in player.run():
        annotation.add(decisions)
        for decision in decisions:
            count += 1
            print_decision(decision, as_json)
            if save:
                decision.subject.write(save / f"{clip.stem}-{decision.item_id:05}.png")
        if fault != (fault := player.sorter.fault) and fault:
            _log.warning("At %.1f s, %s", player.time_ns / 1e9, fault)
    if picture:
        annotation.save(picture)
    _log.info("Items in %.1f s of video: %d.", player.time_ns / 1e9, count)


def _replay_recording(path: Path, bundle: Path | None, save: Path | None, as_json: bool) -> None:
    from beltsort.graders.bundle import load_bundle
    from beltsort.recording.player import Player

    player = Player(path, load_bundle(bundle) if bundle else None)
    for decision in player.run():
        print_decision(decision, as_json)
        if save:
            decision.subject.write(save / f"{decision.item_id:09}.png")
    same = f"{player.items - player.differing} have the grade, outlet and action that they had on the belt"
    _log.info("Items in %.1f s of recording: %d. Of those, %s.", player.seconds, player.items, same)
