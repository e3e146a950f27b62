"""beltsort run, check-config and example-config"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.cli.options import AsJson, State
from beltsort.cli.output import print_decision, print_json, print_table, require_writable

if TYPE_CHECKING:
    from beltsort.site.load import SiteFile


def run(
    config: Annotated[Path, typer.Option(help="The site file.")],
    mock_pins: Annotated[
        Path | None, typer.Option(help="Touch no pin, and log each edge to this file.")
    ] = None,
    service: Annotated[
        bool, typer.Option("--service", help="Stay up through a bad site file or camera, and list no items.")
    ] = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Watch the belt through the camera, and once armed, fire the valves."""
    from beltsort.appliance.hardware import real_parts
    from beltsort.appliance.service import Service
    from beltsort.box.folder import Box

    if mock_pins:
        require_writable(mock_pins)
    box = Box.find(state, on_mock_pins=mock_pins is not None).prepare()
    report = (lambda _: None) if service else partial(print_decision, as_json=as_json)
    Service(box, config, partial(real_parts, box, mock_pins), service).run(report)


def check_config(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    before_teaching: Annotated[
        bool, typer.Option("--before-teaching", help="Allow routed grades that are not taught yet.")
    ] = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Check a site file, and show where each grade would go."""
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.verdict import Grader
    from beltsort.grades import UNKNOWN
    from beltsort.shots.routes import Routes
    from beltsort.site.load import load_site

    site_file = load_site(site)
    site_file.require_files()
    grader = Grader(load_bundle(_bundle_of(site_file, state)))
    grades = list(dict.fromkeys([*grader.grades, *site_file.site.routed_grades * before_teaching]))
    site_file.require_fit(grades, grader.needs_depth)
    routes, outlets = Routes(site_file.site, grades), site_file.site.outlets
    table = {grade: outlets[routes.outlet_of_verdict(grade, tangled=False)] for grade in [*grades, UNKNOWN]}
    table["(touching items)"] = outlets[routes.outlet_of_verdict(UNKNOWN, tangled=True)]
    if as_json:
        print_json({"valid": True, "routes": table})
    else:
        print_table(["grade", "outlet"], table.items())
        print(f"{site} is valid.")


def _bundle_of(site_file: "SiteFile", state: Path | None) -> Path | None:
    """The box's own site file is checked against the bundle that the box would use."""
    from beltsort.box.folder import Box
    from beltsort.box.shelf import Shelf

    box = Box.find(state)
    is_its_own = state is not None or box.site.resolve() == site_file.path.resolve()
    if is_its_own and (index := Shelf(box).read()) and index.has_taken_in(site_file):
        return Shelf(box).path_of(index.current.fitted)
    return site_file.resolve(site_file.site.bundle, "bundle")


def example_config() -> None:
    """Print a commented site file to start from."""
    from beltsort.site.load import EXAMPLE_SITE

    print(EXAMPLE_SITE.read_text("utf-8"), end="")
