import csv
import json
from html.parser import HTMLParser

import pytest

from beltsort.errors import UserError
from beltsort.ledger.routing import Routing
from beltsort_tools.cli import reports as commands
from beltsort_tools.reports.exports import as_csv, as_json
from beltsort_tools.reports.handover import write_recent_report
from beltsort_tools.reports.page import as_fragment, as_page
from beltsort_tools.reports.terminal import print_report
from report_site import ReportSite


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_everywhere(tmp_path, capsys):
    formula, tag, markup = "=1+1", "<b>", "[red]"
    routing = Routing([formula, tag], {tag: formula}, tag, tag, tag)
    plant = ReportSite(tmp_path, routing, {tag: {tag: 9, formula: 1}, formula: {formula: 9, tag: 1}})
    plant.box.name_file.write_text(tag)
    plant.table("limits", (formula, tag, formula, "", "1"), (formula, markup, "", tag, "1"))
    plant.table("prices", (formula, "5", tag)).table("shifts", (formula, "6", "9"), (tag, "9", "12"))
    plant.start(formula, formula)
    plant.feed(20, tag).feed(20, formula).feed(1, tag, "late").correct(1, name=tag)
    for report in (plant.report(lot=tag), plant.report()):
        for page in map(Page, (as_page(report), as_fragment(report))):
            assert (tag in page.text, formula in page.text) == (True, True)
            assert page.tags.isdisjoint({"b", "script", "link", "img"})
            assert page.attributes.isdisjoint({"style", "src", "href"})
        cells = [cell for row in csv.reader(as_csv(report).splitlines()) for cell in row]
        assert f"'{formula}" in cells
        assert not any(cell.startswith("=") for cell in cells)
        assert json.loads(as_json(report))["outlets"][0]["name"] == formula
        print_report(report, with_what_if=True)
        printed = capsys.readouterr().out
        assert all(name in printed for name in (formula, tag, markup))


def test_pages_of_idle_and_massless_days(plant, tmp_path):
    assert "No items were counted" in as_page(plant.report())
    plant.feed(3, "unknown", mass_g=0.0)
    assert json.loads(as_json(plant.report()))["line"]["unknown_items"] == 3
    write_recent_report(plant.box, tmp_path / "report.html")
    assert "6 December 2026 to 4 January 2027" in (tmp_path / "report.html").read_text()


def test_the_commands(plant, beltsort, tmp_path, capsys):
    (tmp_path / "limits.csv").write_text("Outlet;Max percent\ncans;0,001\n")
    commands.report_table(commands.TableName.LIMITS, tmp_path / "limits.csv", state=plant.box.root)
    assert "Lot 1 (A7) is open" in beltsort("lot", "start", "cans", "--name", "A7").out
    plant.feed(200).feed(200, "paper")
    with pytest.raises(UserError, match="add --sure"):
        commands.close("cans", "2000", state=plant.box.root)
    commands.close("cans", "21", state=plant.box.root, as_json=True)
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["weight_kg"] == 21
    commands.report(lot="a7", out=tmp_path / "a7.csv", state=plant.box.root)
    with (tmp_path / "a7.csv").open(encoding="utf-8-sig") as file:
        rows = {row["measure"]: row for row in csv.DictReader(file) if row["section"] == "outlets"}
    assert (rows["items"]["value"], rows["verdict"]["outlet"]) == ("200", "cans")
    assert float(rows["mass_kg"]["low"]) < 21 < float(rows["mass_kg"]["high"])
