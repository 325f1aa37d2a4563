"""Saved files are fit for other programs and other people."""

import os
from pathlib import Path

import geodbscan
from tests.builders import CASES, FIXED, frame


def test_csv_files_have_a_byte_order_mark_and_are_read_back(tmp_path):
    stands = frame([0, 0], name="Praça")
    plan = geodbscan.plan(CASES / "clean.csv", existing=stands, **FIXED)
    plan.save(tmp_path)
    assert {path.read_bytes()[:3] for path in tmp_path.glob("*.csv")} == {b"\xef\xbb\xbf"}
    again = geodbscan.plan(base=tmp_path, encoding="gbk")
    assert again.stations[["station", "name"]].equals(plan.stations[["station", "name"]])


def test_no_folder_is_made_with_the_mode_that_is_private_on_windows(tmp_path, monkeypatch):
    plan, modes, mkdir = geodbscan.plan(CASES / "clean.csv", **FIXED), set(), os.mkdir

    def watched(path, mode=0o777):
        if Path(path).is_relative_to(tmp_path):  # Nothing is moved out of any other folder.
            modes.add(mode)
        mkdir(path, mode)

    monkeypatch.setattr(os, "mkdir", watched)
    plan.save(tmp_path / "out")
    assert modes == {0o777}
