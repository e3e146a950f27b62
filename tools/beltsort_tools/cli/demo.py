"""beltsort demo"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.cli.options import AsJson, BundlePath, within
from beltsort.cli.output import print_json, print_table, require_writable
from beltsort.errors import UserError
from beltsort.valves.messages import Outcome
from beltsort_tools.cli.progress import progress_bars

if TYPE_CHECKING:
    from beltsort_tools.simulator.sorting import Simulation


def demo(
    items: Annotated[int, within(1, 1_000_000, "How many items to sort.")] = 300,
    speed: Annotated[float, within(0.1, 5, "Belt speed in m/s.")] = 2.0,
    rate: Annotated[float, within(10, 10_000, "Items a minute.")] = 1200,
    seed: Annotated[int, within(0, 2**63, "The same seed gives the same belt.")] = 0,
    photos: Annotated[Path | None, typer.Option(help="A data set whose photos become the items.")] = None,
    scrap: Annotated[bool, typer.Option("--scrap", help="Sort metal scrap, with a depth camera.")] = False,
    bundle: BundlePath = None,
    config: Annotated[
        Path | None, typer.Option(help="A site file to simulate, in place of the example.")
    ] = None,
    crowded: Annotated[
        bool, typer.Option("--crowded", help="Drop items at random, so that some touch.")
    ] = False,
    tall: Annotated[float, within(0, 1, "The share of items that are 60 to 120 mm tall.")] = 0,
    rolling: Annotated[float, within(0, 1, "The share of items that roll.")] = 0,
    lag_error_ms: Annotated[float, within(-200, 200, "Valves are this much slower than the site says.")] = 0,
    nozzle_error_mm: Annotated[float, within(-500, 500, "Banks sit this far right of where it says.")] = 0,
    out: Annotated[Path, typer.Option(help="The folder for the picture and the bundle.")] = Path(
        "demo-output"
    ),
    console: Annotated[
        bool, typer.Option("--console", help="Run a whole box until Ctrl-C, with its web console.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="With --console: a new box, for you to set up.")
    ] = False,
    state: Annotated[Path | None, typer.Option(help="With --console: its folder. Default: OUT/box.")] = None,
    port: Annotated[int, within(1, 65535, "With --console: its port.")] = 8080,
    as_json: AsJson = False,
) -> None:
    """Teach a bundle, then sort a simulated belt with it."""
    if console:
        _run_box(state or out / "box", seed, fresh, port)
        return
    if fresh or state:
        raise UserError("--fresh and --state go with --console. Add it.")
    import numpy as np

    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.verdict import Grader
    from beltsort.loop.annotate import Annotation
    from beltsort.site.checks import check_bundle
    from beltsort.site.load import load_site
    from beltsort_tools.simulator.demo import SCRAP, WASTE, lay_line, mark_air, prepare_material, routed_for
    from beltsort_tools.simulator.sorting import Simulation
    from beltsort_tools.simulator.stream import Stream

    if photos and scrap:
        raise UserError("--photos and --scrap both choose the items. Drop one.")
    scene = SCRAP if scrap else WASTE
    mounting = replace(scene.mounting, extra_lag_ms=lag_error_ms, shift_mm=nozzle_error_mm)
    site_file = load_site(config or scene.site_path)
    site = site_file.site.model_copy(update={"optics": None})  # the simulated camera looks straight down
    if speed > site.belt.max_speed_m_per_s:
        raise UserError(
            f"--speed {speed:g} is above the site's max_speed_m_per_s of {site.belt.max_speed_m_per_s:g}. "
            "Lower it, or give another site file with --config."
        )
    require_writable(out / "belt.png")
    bundle = bundle or site_file.resolve(site.bundle, "bundle")
    with progress_bars() as progress:
        material = prepare_material(
            site, scene, photos, load_bundle(bundle) if bundle else None, seed, progress
        )
        grader = Grader(material.bundle, site.sorting.min_confidence)
        if config:
            site_file.require_fit(grader.grades, grader.needs_depth)
        elif any(check_bundle(site, grader.grades)):
            site = routed_for(site, grader.grades)
        stream = Stream(material.source, items, 60_000 * speed / rate, crowded, tall, rolling)
        line = lay_line(site, stream, 1000 * speed, seed)
        simulation = Simulation(line, grader, np.random.default_rng(seed), mounting)
        annotation, score = Annotation(simulation.lookout), simulation.judge.score
        for decisions in simulation.run():
            annotation.add(decisions)
            if line.drive.travel_mm(line.now_s) < annotation.end_mm + site.banks[-1].distance_mm + 1000:
                mark_air(simulation, annotation)
            progress("Sorting", score.items, items, f"{score.right_outlet} in the right outlet")
    annotation.save(out / "belt.png", site.outlets)
    if not bundle and not photos:
        material.bundle.save(out / "drawn.bundle")
    if as_json:
        print_json(_as_record(simulation))
    else:
        print(f"Simulated belt at {speed:g} m/s: {material.origin}.")
        _print_summary(simulation)
        print(f"Picture: {out / 'belt.png'}")


def _run_box(folder: Path, seed: int, fresh: bool, port: int) -> None:
    from beltsort.box.folder import Box
    from beltsort_tools.simulator.live_demo import prepare, serve

    with progress_bars() as progress:
        plant = prepare(box := Box(folder), seed, fresh, progress)
    print(f"A simulated box runs in {folder}. Other commands reach it with --state {folder}.", flush=True)
    serve(box, plant, port)


def _as_record(simulation: "Simulation") -> dict[str, object]:
    score = simulation.judge.score
    return {
        **vars(score),
        "outlets": {
            name: {
                "items": each.items,
                "mass_g": each.mass_g,
                "purity": each.purity,
                "recovery": each.recovery,
            }
            for name, each in score.outlets.items()
        },
        "late_shots": simulation.valves.counts[Outcome.LATE],
        "shots": {str(outcome): simulation.valves.counts[outcome] for outcome in Outcome},
        "items_per_min": simulation.line.items_per_min,
        "simulated": True,
    }


def _print_summary(simulation: "Simulation") -> None:
    def percent(share: float | None) -> str:
        return "-" if share is None else f"{share:.1%}"

    score, shots = simulation.judge.score, simulation.valves.counts
    print_table(
        ["outlet", "items", "mass", "purity", "recovery"],
        [
            (name, each.items, f"{each.mass_g:.0f} g", percent(each.purity), percent(each.recovery))
            for name, each in score.outlets.items()
        ],
    )
    print(
        f"{score.items} items at {simulation.line.items_per_min:.0f} a minute: "
        f"{percent(score.found_once / score.items)} found once, {percent(score.right_grade / score.items)} "
        f"graded right, {percent(score.right_outlet / score.items)} in the right outlet."
    )
    counted = [f"{shots[each]} {each}" for each in Outcome if shots[each] or each is Outcome.LATE]
    print(f"Shots: {', '.join(counted)}.")
