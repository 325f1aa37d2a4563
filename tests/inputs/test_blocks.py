import random

import pytest

from geodbscan.inputs.formats import blocks

LAYOUT = blocks.Layout(",", ["a", "b", "c", "d"], [2, 1])


def as_lists(columns):
    return {column: cells.to_pylist() for column, cells in columns.items()}


def test_pyarrow_splits_a_block_as_the_line_reader_does_or_leaves_it_alone():
    chance, accepted = random.Random(0), 0
    usual = ["", " ", "1.5", " x y ", '"x,y"', '""', "é", '"x""y"']
    odd = [' "q"', ' "x,y"', '5"', '"open', '"x"y', '"x\ny"', "\r", ","]
    for _ in range(3000):
        width = chance.randrange(2, 6)
        rows = [chance.choices(usual + odd, [20] * 8 + [1] * 8, k=width) for _ in range(3)]
        text = chance.choice(["\n", "\r\n", "\r\r\n", "\n\n"]).join(map(",".join, rows))
        for block in (text.encode(), blocks._padded(text.encode(), LAYOUT)):
            if found := blocks._split_regular(block, LAYOUT):
                accepted += 1
                expected = blocks._split_by_line(text, 1, LAYOUT)
                assert as_lists(found) == as_lists(expected.columns), text
                assert not expected.overfull
    assert 1000 < accepted < 5800


def test_short_rows_are_padded_for_pyarrow():
    batch = blocks.split_block(b"x,1,2,y\nx,3,4\nx,5\n", 1, LAYOUT, numbered=False)
    assert as_lists(batch.columns) == {1: ["1", "3", "5"], 2: ["2", "4", ""]}
    assert batch.lines is None


@pytest.mark.parametrize("row", ["x,1,2,y", "x,1,2,y,,", "x,1,2", '"x, y","1","2",""', "x,,,y"])
def test_common_exports_are_left_to_pyarrow(row):
    assert len(blocks._split_regular(f"{row}\r\n".encode() * 3, LAYOUT)[1]) == 3
