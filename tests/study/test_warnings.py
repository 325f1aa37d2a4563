"""A warning is data, and has its words in one place."""

import ast
import inspect
import json

import pytest

import geodbscan
from geodbscan import InputError
from geodbscan.notices import about_fleets, about_plans, about_reading
from tests.builders import CASES, FIXED, ROOT, frame, town
from tests.report.test_decision import first_screen


def test_every_kind_has_words_that_take_its_values_and_no_words_are_unused():
    words = {
        name: function
        for module in (about_fleets, about_plans, about_reading)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }
    made = set()
    for path in (ROOT / "geodbscan").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_notice = isinstance(call, ast.Call) and getattr(call.func, "id", "") == "notice"
            if is_notice and isinstance(call.args[0], ast.Constant):
                made.add(call.args[0].value)
                names = [keyword.arg for keyword in call.keywords]
                if None not in names:
                    inspect.signature(words[call.args[0].value]).bind(**dict.fromkeys(names))
    assert made == set(words)


def test_a_files_name_never_decides_the_advice(tmp_path):
    frame(town(0), count=1).to_csv(tmp_path / "updated.csv", index=False)
    with pytest.raises(InputError, match=r"most have none\. Name their column with time\.$"):
        geodbscan.plan(tmp_path / "updated.csv", dwell_s=60, sample_share=1, stand_share=1)
    with pytest.raises(InputError, match="Day and month cannot be told apart"):
        geodbscan.plan(CASES / "ambiguous-dates.csv", dwell_s=60, sample_share=1, stand_share=1)


def test_a_page_shows_the_whole_finding_and_keeps_the_advice_apart(tmp_path):
    path = tmp_path / "No. A --b_c.csv"
    frame(town(0), count=1).to_csv(path, index=False)
    plan = geodbscan.plan(path, stations=1, **FIXED)
    text = first_screen(plan, tmp_path / "a")
    assert f"Each row of {path.name} counts as one trip." in text
    assert "--weight" not in text
    (warning,) = json.loads((tmp_path / "a/summary.json").read_text())["warning_details"]
    assert warning["kind"] == "unused_count_column"
    assert warning["values"] == {"file": path.name, "column": "count"}
    for later in (geodbscan.plan(base=tmp_path / "a"), geodbscan.open_plan(tmp_path / "a").edit()):
        assert later.summary["warnings"] == plan.summary["warnings"]
    assert geodbscan.plan(geodbscan.read_trips(path), **FIXED).summary["warning_details"] == [
        warning
    ]
