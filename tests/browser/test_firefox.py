"""The report in Firefox, which Puppeteer drives."""

import json
import subprocess
from pathlib import Path

import pytest
from pypdf import PdfReader


def test_the_report_works_and_prints_in_firefox(firefox, plan, report, tmp_path):
    script, pdf = Path(__file__).with_name("firefox.mjs"), tmp_path / "report.pdf"
    done = subprocess.run(
        ["node", script, firefox, report, pdf], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["errors"], seen["markers"], seen["painted"]) == ([], len(plan.stations), True)
    without = plan.edit(drop=[2]).summary["served_share"]
    assert float(seen["share"][:-1]) / 100 == pytest.approx(without, abs=0.003)
    pages = PdfReader(pdf).pages
    assert 3 <= len(pages) <= 8
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)
    assert "New station" in text
    assert "Try a change" not in text
