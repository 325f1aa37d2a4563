"""What the examples in docstrings take as given."""

import pytest

import geodbscan


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.config.rootpath)
        doctest_namespace.update(geodbscan=geodbscan, folder=request.getfixturevalue("tmp_path"))
