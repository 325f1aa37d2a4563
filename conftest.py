"""What the examples in docstrings take as given, and the rule that CI skips no test."""

import os

import pytest

import geodbscan


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("GEODBSCAN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("A test was skipped, and GEODBSCAN_NO_SKIPS is set.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.config.rootpath)
        doctest_namespace.update(geodbscan=geodbscan, folder=request.getfixturevalue("tmp_path"))
