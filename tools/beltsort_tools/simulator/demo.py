"""The demo's belt: what is on it, what the sorter is taught, and the picture that it leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from beltsort.errors import UserError
from beltsort.graders.bundle import Bundle, load_bundle
from beltsort.grades import is_kind_of, most_specific
from beltsort.loop.annotate import AirMark, Annotation
from beltsort.loop.lookout import LEARNING_MM
from beltsort.site.load import EXAMPLE_SITE
from beltsort.site.schema import Site
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.simulator.drive import Drive, wandering
from beltsort_tools.simulator.jets import Mounting
from beltsort_tools.simulator.line import Line, sight_mm
from beltsort_tools.simulator.photos import PhotoSource
from beltsort_tools.simulator.scrap import draw_scrap
from beltsort_tools.simulator.sorting import Simulation
from beltsort_tools.simulator.sprites import SpriteSource
from beltsort_tools.simulator.stream import Stream
from beltsort_tools.simulator.teaching import lessons_from
from beltsort_tools.training.lessons import Lesson, assign_folds, read_lessons
from beltsort_tools.training.study import Progress
from beltsort_tools.training.train import train_bundle

TAUGHT_ITEMS = 300
_TEACHING_SPACING_MM = 55
_SORTING, _TEACHING = 0, 1


@dataclass(frozen=True)
class Scene:
    name: str
    source: SpriteSource
    site_path: Path
    mounting: Mounting


WASTE = Scene("drawn items", draw_item, EXAMPLE_SITE, Mounting())
SCRAP = Scene(
    "drawn scrap", draw_scrap, Path(__file__).with_name("scrap_site.toml"), Mounting(jet_force_n=20)
)


def lay_line(site: Site, stream: Stream, speed_mm_per_s: float, seed: int, purpose: int = _SORTING) -> Line:
    """Each purpose has its own random numbers, so the items that are taught are never sorted."""
    drive_random, item_random, camera_random = np.random.default_rng([seed, purpose]).spawn(3)
    steady = site.odometer.kind == "fixed"
    drive = Drive([(0, speed_mm_per_s)] if steady else wandering(speed_mm_per_s, drive_random))
    items = stream.lay(site.belt.width_mm, LEARNING_MM + sight_mm(site) + speed_mm_per_s / 3, item_random)
    return Line(site, drive, items, camera_random)


def show_items(
    site: Site, source: SpriteSource, count: int, seed: int, progress: Progress
) -> Iterator[Lesson]:
    speed_mm_per_s = 1000 * (site.odometer.speed_m_per_s or site.belt.max_speed_m_per_s * 0.7)
    line = lay_line(site, Stream(source, count, _TEACHING_SPACING_MM), speed_mm_per_s, seed, _TEACHING)
    for done, lesson in enumerate(lessons_from(line)):
        progress("Scanning items", done, count)
        yield lesson
    progress("Scanning items", count, count)


def teach(site: Site, source: SpriteSource, count: int, seed: int, progress: Progress) -> Bundle:
    if not (lessons := list(show_items(site, source, count, seed, progress))):
        raise UserError("No item was found on the simulated belt. Lower the site's min_item_mm.")
    return train_bundle(lessons, progress).bundle


@dataclass(frozen=True)
class Material:
    source: SpriteSource
    bundle: Bundle
    origin: str


def prepare_material(
    site: Site, scene: Scene, photos: Path | None, bundle: Bundle | None, seed: int, progress: Progress
) -> Material:
    if photos is None:
        if bundle:
            return Material(scene.source, bundle, scene.name)
        taught = teach(site, scene.source, TAUGHT_ITEMS, seed, progress)
        return Material(scene.source, taught, f"{scene.name}, taught on {TAUGHT_ITEMS} others")
    lessons = read_lessons(photos)
    grades = [lesson.grade for lesson in lessons]
    chosen = bundle or load_bundle()
    if (
        bundle
        or len(lessons) < 2
        or all(any(is_kind_of(known, grade) for known in chosen.grades) for grade in set(grades))
    ):
        return Material(PhotoSource(lessons), chosen, f"photos, graded by {Path(chosen.source).name}")
    halves = assign_folds(grades, [lesson.item for lesson in lessons], 2, seed)
    shown, sorted_ = (
        [lesson for lesson, half in zip(lessons, halves, strict=True) if half == n] for n in (0, 1)
    )
    taught = teach(site, PhotoSource(shown), min(len(shown), 2 * TAUGHT_ITEMS), seed, progress)
    return Material(PhotoSource(sorted_ or shown), taught, "half of the photos, taught on the other half")


def routed_for(site: Site, grades: list[str]) -> Site:
    """The example site with one bank for each of some other grades, and the last grade left on the belt."""
    names = most_specific(grades)
    banks = [
        bank.model_copy(update={"name": grade, "eject": [grade], "eject_all_but": None})
        for bank, grade in zip(site.banks, names[:-1] or names, strict=False)
    ]
    sorting = site.sorting.model_copy(
        update={"rest_outlet": "(the rest)", "unknown_to": None, "tangled_to": None}
    )
    return site.model_copy(update={"banks": banks, "sorting": sorting})


def mark_air(simulation: Simulation, annotation: Annotation) -> None:
    """Adds the puffs so far, each where the belt under it was scanned."""
    site, drive = simulation.line.site, simulation.line.drive
    for puff in simulation.jets.puffs:
        if puff.end_s < simulation.line.now_s:
            start_mm, end_mm = (
                drive.travel_mm(s) - site.banks[puff.bank].distance_mm for s in (puff.start_s, puff.end_s)
            )
            annotation.air.add(AirMark(start_mm, end_mm, puff.across_mm))
