import pytest

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort_tools.reports.settings import TABLES, Limit, path_of, read_cells, read_settings, save_cells


def written(folder, name, text):
    (box := Box(folder)).report_tables.mkdir(exist_ok=True)
    path_of(box, name).write_text(text)
    return read_settings(box)


def test_the_examples_are_saved_and_read_back(tmp_path):
    for name, table in TABLES.items():
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.example]
        save_cells(Box(tmp_path), name, [*rows, {}])
        assert read_cells(Box(tmp_path), name) == rows


def test_tables_as_a_spreadsheet_saves_them(tmp_path):
    limits = "Mill\n\nOutlet;Grades;All but;Max percent\nWhite Paper;;Paper, Cardboard;0,5 %\nrest;metal;;0\n"
    assert written(tmp_path, "limits", limits).limits == [
        Limit("white paper", "not paper, cardboard", [], ["paper", "cardboard"], 0.005),
        Limit("rest", "metal", ["metal"], [], 0),
    ]
    prices = written(tmp_path, "prices", 'outlet,price per tonne\na,"$1,200.50"\nb,-$45\nc,($3)\nd,\n').prices
    assert (prices.per_tonne, prices.currency) == ({"a": 1200.5, "b": -45, "c": -3}, "$")
    shift = written(tmp_path, "shifts", "shift,start,end,days\nN,10:00:00 PM,0600,Fri-Sun & tue\n").shifts[0]
    assert (shift.start_min, shift.length_min, shift.weekdays) == (22 * 60, 8 * 60, {1, 4, 5, 6})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("limits", "outlet,max_percent\na,101", "line 2, max_percent: '101' is not from 0 to 100"),
        ("limits", "outlet,grade,max_percent\na,metal,1", "has a column grade"),
        ("limits", "outlet,grades,all_but,max_percent\na,b,c,1", "Empty one"),
        ("limits", "beltsort limits format 2\noutlet,max_percent", "newer beltsort"),
        ("prices", "outlet;price_per_tonne\na;1.200", "could be 1.2 or 1200"),
        ("prices", "outlet,price_per_tonne\na,1\nA,2", "has a row already"),
        ("prices", "outlet,price_per_tonne\na,$1\nb,€2", "one currency"),
        ("shifts", "shift,start,end\na,22,7\nb,6,14", "line 3, start: overlaps a"),
        ("shifts", "shift,start,end,days\na,6,14,t", "names no days"),
        ("banks", "outlet,hit_percent\na,0.98", "not from 10 to 100"),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        written(tmp_path, name, text)
