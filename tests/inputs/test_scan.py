import csv
import random

from geodbscan.inputs.scan import scan_block


def test_a_block_is_split_as_the_csv_module_splits_it_or_left_alone():
    chance, accepted = random.Random(0), 0
    cells = ["", " ", "1.5", " a b ", '"a,b"', ' "q"', '""', "é", '5"', '"a""b"', '"open', "\r"]
    odds = [9] * 9 + [1] * 3
    for _ in range(3000):
        lines = [",".join(chance.choices(cells, odds, k=chance.randrange(6))) for _ in range(3)]
        found = scan_block(chance.choice(["\n", "\r\n"]).join(lines).encode(), ",", 4, [3, 1])
        if found is not None:
            accepted += 1
            rows = csv.reader([line.rstrip("\r ,") for line in lines], skipinitialspace=True)
            rows = [
                [cell.strip() for cell in row] + [""] * 4 for row in rows if "".join(row).strip()
            ]
            assert not any("".join(row[4:]) for row in rows)
            assert {i: found[i].to_pylist() for i in found} == {
                i: [r[i] for r in rows] for i in (1, 3)
            }
    assert 1000 < accepted < 2900
