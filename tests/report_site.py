"""A ledger that a test fills item by item, with no belt."""

from datetime import datetime

from beltsort.box.folder import Box
from beltsort.files.tables import format_table
from beltsort.ledger.routing import Routing
from beltsort.ledger.rows import ItemRow
from beltsort.ledger.writer import LedgerWriter
from beltsort_tools.reports import lots
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.settings import TABLES, save_cells
from beltsort_tools.reports.simulated import SteppedClock
from beltsort_tools.reports.spans import choose_span

ROUTING = Routing(["cans", "rest"], {"metal": "cans"}, "rest", "rest", "rest")
FLAWLESS = {"metal": {"metal": 300}, "paper": {"paper": 300}}


class ReportSite:
    def __init__(self, folder, routing=ROUTING, confusion=FLAWLESS, quota_bytes=1e9):
        self.box, self.clock = Box(folder).prepare(), SteppedClock(0)
        self.routing, self.confusion, self.quota_bytes, self.audits = routing, confusion, quota_bytes, []
        self.at("2027-01-04 08:00").begin()

    def begin(self):
        self.ledger, self.number = LedgerWriter(self.box.ledger, self.quota_bytes, self.clock), 0
        self.ledger.routing = self.routing
        self.ledger.add_bundle("v1", self.confusion)
        self.ledger.add_event("start", "armed")
        self.ledger.flush()

    def restart(self):
        self.ledger.close()
        self.begin()

    def at(self, local_time):
        self.clock.ms = round(datetime.fromisoformat(local_time).timestamp() * 1000)
        return self

    def feed(
        self, count, grade="metal", result=None, mass_g=100.0, every_ms=1, sure=0.99, label=None, **more
    ):
        """With a label, a person audits every one of them."""
        outlet = self.routing.outlet_of(grade, self.confusion)
        for _ in range(count):
            self.number += 1
            other = "paper" if grade == "metal" else "metal"
            fields = {
                "clock_trusted": True,
                "air_checked": True,
                "weighed": True,
                "area_mm2": 100 * mass_g,
            } | more
            self.last = ItemRow(
                self.number,
                self.clock.ms,
                grade=grade,
                confidence=sure,
                decided_by="fused",
                mass_g=mass_g,
                outlet=outlet,
                result=result or ("kept" if outlet == self.routing.rest else "fired"),
                bundle="v1",
                detail={"likeliest": {grade: sure, other: 1 - sure}, "min_confidence": 0.5},
                **fields,
            )
            self.ledger.add_item(self.last)
            if label:
                item = self.ledger.item_id(self.number)
                self.audits.append((item, self.clock.ms, "v1", grade, label, outlet, mass_g, 10))
            self.clock.ms += every_ms
        self.ledger.flush()
        if label:
            columns = ("item", "utc_ms", "bundle", "grade", "label", "outlet", "mass_g", "weight")
            self.box.audits.write_text(format_table(columns, self.audits))
        return self

    def start(self, outlet="cans", name=""):
        return lots.start_lot(self.box, outlet, name, self.clock)

    def close(self, outlet="cans", weight="", sure=False):
        return lots.close_lot(self.box, outlet, weight, sure, self.clock)

    def correct(self, lot, **changes):
        return lots.correct_lot(self.box, str(lot), "a slip", "maria", clock=self.clock, **changes)

    def counted(self):
        return {lot.number: round(lots.counted_kg(self.box, lot), 3) for lot in lots.list_lots(self.box)}

    def table(self, name, *rows):
        save_cells(self.box, name, [dict(zip(TABLES[name].columns, row, strict=False)) for row in rows])
        return self

    def report(self, **choice):
        return build_report(self.box, choose_span(self.box, clock=self.clock, **choice), self.clock)
