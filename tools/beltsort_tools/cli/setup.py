"""beltsort setup"""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import AsJson, State
from beltsort.cli.output import print_json, print_table
from beltsort.errors import UserError
from beltsort.files.text import write_atomically

if TYPE_CHECKING:
    from beltsort_tools.commission.conversation import Conversation, Prompt


def setup(
    step: Annotated[
        str | None, typer.Argument(help="Only this step. Default: all that have not passed.")
    ] = None,
    chart: Annotated[Path | None, typer.Option(help="Only write the sheet to print, as a PDF.")] = None,
    status: Annotated[bool, typer.Option("--status", help="Only list the steps and their results.")] = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Measure camera, belt and valves step by step, and write the site file. Run it again to resume."""
    from beltsort_tools.commission.chart import chart_pdf
    from beltsort_tools.commission.setup import STEPS, Setup

    if chart:
        write_atomically(chart, chart_pdf())
        print(f"Wrote {chart}. Print it on A4 at 100%.")
        return
    steps = Setup(box := Box.find(state))
    failed = False
    for name in [] if status or as_json else [step.lower()] if step else STEPS:
        if step or not any(each == name and result and result.passed for each, _, result in steps.steps()):
            conversation = steps.begin(name)
            print(f"\n== {STEPS[name].title} ==  (Ctrl-C stops, and beltsort setup resumes)")
            if failed := not _talk(box, conversation):
                break
    results = steps.steps()
    if as_json:
        for name, title, result in results:
            print_json(
                {
                    "step": name,
                    "title": title,
                    "passed": result and result.passed,
                    "lines": result.lines if result else [],
                }
            )
        return
    print(f"\nSet-up of the box in {box.root}:")
    print_table(
        ["step", "", "result"],
        [
            (name, title, "to do" if result is None else "pass" if result.passed else "FAIL")
            for name, title, result in results
        ],
    )
    if all(result and result.passed for _, _, result in results):
        print("Set-up is done. Run beltsort teach GRADE for each grade, then beltsort arm.")
    if failed:
        raise typer.Exit(1)


def _talk(box: Box, conversation: "Conversation") -> bool:
    while prompt := conversation.prompt:
        print(textwrap.fill(prompt.text, 100))
        if prompt.picture:
            write_atomically(path := Path("setup.jpg").absolute(), prompt.picture)
            print(f"Picture: {path}")
        conversation.answer(_answers(box, prompt))
    assert conversation.result
    print("\n".join(["PASS" if conversation.result.passed else "FAIL", *conversation.result.lines]))
    return conversation.result.passed


def _answers(box: Box, prompt: "Prompt") -> dict[str, str]:
    from beltsort_tools.simulator import attendant, person

    answers = person.answer(box, prompt) if attendant.scenes(box) else {}
    for field in prompt.fields:
        label, default = (
            field.label + f" ({', '.join(field.choices)})" * bool(field.choices),
            answers.get(field.name, field.default),
        )
        while True:
            answers[field.name] = typer.prompt(f"  {label}", default, show_default=bool(default))
            try:
                field.read(answers[field.name])
                break
            except UserError as error:
                print(f"  {error}")
    if prompt.fires_air or not prompt.fields:
        typer.prompt(
            f"  Enter: {prompt.button.lower()}{' (AIR WILL FIRE)' * prompt.fires_air}",
            "",
            show_default=False,
        )
    return answers
