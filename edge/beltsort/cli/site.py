"""beltsort run, check-config and example-config"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import AsJson
from beltsort.cli.output import print_decision, print_json, print_table, require_writable


def run(
    config: Annotated[Path, typer.Option(help="The site file.")],
    mock_pins: Annotated[
        Path | None, typer.Option(help="Touch no pin, and log each edge to this file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Sort: watch the belt through the camera, and fire the valves."""
    from beltsort.loop.appliance import run_appliance
    from beltsort.site.load import load_site

    if mock_pins:
        require_writable(mock_pins)
    run_appliance(load_site(config), mock_pins, partial(print_decision, as_json=as_json))


def check_config(
    site: Annotated[Path, typer.Argument(help="The site file.")], as_json: AsJson = False
) -> None:
    """Check a site file, and show where each grade would go."""
    from beltsort.grades import UNKNOWN
    from beltsort.loop.appliance import load_site_grader
    from beltsort.shots.routes import Routes
    from beltsort.site.load import load_site

    site_file = load_site(site)
    grades = load_site_grader(site_file).grades
    routes, outlets = Routes(site_file.site, grades), site_file.site.outlets
    table = {grade: outlets[routes.outlet_of_verdict(grade, tangled=False)] for grade in [*grades, UNKNOWN]}
    table["(touching items)"] = outlets[routes.outlet_of_verdict(UNKNOWN, tangled=True)]
    if as_json:
        print_json({"valid": True, "routes": table})
    else:
        print_table(["grade", "outlet"], table.items())
        print(f"{site} is valid.")


def example_config() -> None:
    """Print a commented site file to start from."""
    from beltsort.site.load import EXAMPLE_SITE

    print(EXAMPLE_SITE.read_text("utf-8"), end="")
