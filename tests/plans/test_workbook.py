"""plan.xlsx, as read by openpyxl, against the plan's CSV files."""

import zipfile
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan.report.workbook import columns, sheets
from geodbscan.stations.table import TYPES
from tests.builders import CASES, FIXED, blobs, frame, layer, town

STANDS = frame(
    [(0, 0), (700, 700), (1400, 100)], name=["Quay", "Hill", "Mill"], id=["01", "2", "3"]
)
TEXTS = [
    "=1+1",
    "{=A1}",
    "007",
    "1e5",
    "2026-03-01",
    "TRUE",
    "https://example.org",
    "mailto:a@example.org",
    "<r>a & b</r>",
    "東京 café",
]


def saved(plan, folder):
    plan.save(folder)
    return openpyxl.load_workbook(folder / "plan.xlsx")


def table(sheet):
    headings, *rows = sheet.values
    return pd.DataFrame(rows, columns=headings)


def with_columns(plan, path, **more):
    """The workbook of a plan whose station table has more columns."""
    found = plan._found
    tables = replace(found.tables, stations=found.tables.stations.assign(**more))
    sheets.write_plan(replace(found, tables=tables), path)
    return openpyxl.load_workbook(path)


@pytest.fixture(scope="module")
def plan():
    halves = layer([shapely.box(-500, -500, 700, 2000), shapely.box(700, -500, 2000, 2000)])
    return geodbscan.plan(
        frame(town(0), n=[1, 3] * 200),
        weight="n",
        existing=STANDS,
        stations=2,
        districts=halves.assign(name=["West", "East"]),
    )


def test_the_sheets_hold_the_plans_tables(plan, tmp_path):
    book = saved(plan, tmp_path)
    assert book.sheetnames == ["Summary", "New stations", "Today's stands", "Districts"]
    assert [sheet.freeze_panes for sheet in book] == ["A2", "C2", "C2", "B2"]
    stations = pd.read_csv(tmp_path / "stations.csv")
    for title, existing in (("New stations", False), ("Today's stands", True)):
        shown, rows = table(book[title]), stations[stations["existing"] == existing]
        assert shown["Station"].tolist() == rows["station"].tolist()
        assert shown["Trips served"].tolist() == rows["trips_served"].tolist()
        assert shown["Latitude (°)"].tolist() == pytest.approx(rows["lat"].tolist(), abs=1e-12)
        assert ("Build order" in shown, "Ref" in shown) == (not existing, existing)
    districts = pd.read_csv(tmp_path / "districts.csv")
    shares = table(book["Districts"])["Share served (%)"]
    assert shares.tolist() == pytest.approx(districts["served_share"].tolist())
    assert book["Districts"]["E2"].number_format == "0.0%"
    summary = dict(book["Summary"].values)
    assert (summary["Trips"], summary["New stations"], summary["Stands today"]) == (800, 2, 3)
    assert summary["Trips served by the plan"] == stations["trips_served"].sum()


def test_every_column_that_a_plan_makes_has_a_heading(plan):
    assert set(TYPES) - set(columns.station_columns(plan.summary)) == {"existing", "has_made_name"}


def test_stands_that_close_or_move_are_listed_once_where_they_are_today(plan, tmp_path):
    numbers = plan.stations.set_index("name")["station"]
    to = frame([(1400, 300)]).iloc[0]
    edited = plan.edit(drop=[numbers["Quay"]], move={numbers["Mill"]: (to["lat"], to["lon"])})
    shown = table(saved(edited, tmp_path)["Today's stands"]).set_index("Ref").loc[STANDS["id"]]
    assert shown["In this plan"].tolist() == ["closes", "stays", "moves"]
    assert shown["Latitude (°)"].tolist() == pytest.approx(STANDS["lat"].tolist(), abs=1e-9)
    assert shown["New latitude (°)"].dropna().tolist() == pytest.approx([to["lat"]], abs=1e-9)
    assert shown["Moves by (m)"].dropna().tolist() == [200]


def test_stands_that_a_search_closes_are_listed(tmp_path):
    trips = frame(blobs((700, 700, 60)))
    book = saved(geodbscan.plan(trips, existing=STANDS, close=2), tmp_path)
    shown = table(book["Today's stands"]).set_index("Name")["In this plan"]
    assert shown.to_dict() == {"Hill": "stays", "Quay": "closes", "Mill": "closes"}


def test_stands_lead_with_their_verdicts(plan, tmp_path):
    is_stand = plan.stations["existing"]
    texts = dict.fromkeys(("owner", "busy_hours", "hours", "reason", "verdict"), "text")
    numbers = dict.fromkeys(("dwell_s", "trips_lost_with_closures", "bays_needed", "max_bays"), 4)
    more = {name: is_stand.map({True: value}) for name, value in (texts | numbers).items()}
    book = with_columns(plan, tmp_path / "a.xlsx", **more)
    headings = list(table(book["Today's stands"]))
    assert headings[3:10] == [
        "Verdict",
        "Reason",
        "Room for (bays)",
        "Bays needed",
        "Hours now",
        "Busy hours",
        "Trips lost with the other closures",
    ]
    assert (headings[-1], "Measured wait (s)" in headings) == ("owner", True)
    assert not {"Verdict", "owner"} & set(table(book["New stations"]))


def test_users_text_stays_text(tmp_path):
    base = frame(town(0)[: len(TEXTS)], name=TEXTS, **{"=note": TEXTS})
    sheet = saved(geodbscan.plan(frame(town(0)), base=base), tmp_path)["New stations"]
    shown = table(sheet)
    assert sorted(shown["Name"]) == sorted(shown["=note"]) == sorted(TEXTS)
    assert {cell.data_type for cell in (*sheet["B"], *sheet[1])} == {"s"}
    xml = zipfile.ZipFile(tmp_path / "plan.xlsx").read("xl/worksheets/sheet2.xml")
    assert (b"<f" in xml, b"hyperlink" in xml) == (False, False)


def test_values_that_a_cell_cannot_hold_become_text(plan, tmp_path):
    odd = [10**17 + 1, float("inf"), [1, 2], pd.Timestamp("2026-03-01"), "x" * 40_000]
    book = with_columns(plan, tmp_path / "a.xlsx", odd=odd)
    shown = pd.concat(map(table, book.worksheets[1:3])).sort_values("Station")
    assert shown["odd"].tolist() == [str(value)[:32_767] for value in odd]


def test_a_plan_with_no_station_has_only_headings(tmp_path):
    book = saved(geodbscan.plan(CASES / "no-hotspot.csv", **FIXED), tmp_path)
    assert book.sheetnames == ["Summary", "New stations"]
    assert list(book["New stations"].values) == [
        ("Station", "Name", "Latitude (°)", "Longitude (°)")
    ]
