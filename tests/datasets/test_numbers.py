import pytest

import entrotex as et
from entrotex.errors import DatasetError


def numbers(tmp_path, separator, cells):
    (tmp_path / "a.png").touch()
    rows = [f"path{separator}volume", *(f'a.png{separator}"{cell}"' for cell in cells)]
    (tmp_path / "list.csv").write_text("\n".join(rows), encoding="utf-8")
    return et.load_dataset(tmp_path / "list.csv").numbers("volume")


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1.120", "2.857", "3"], (1.12, 2.857, 3)),
        (";", ["1,120", "2,857", "3"], (1.12, 2.857, 3)),
        (",", ["1,120", "0,857"], (1.12, 0.857)),
        (";", ["1.120", "2.85"], (1.12, 2.85)),
        (",", ["3,5", "2.5"], (3.5, 2.5)),
        (",", ["857", "1,120", "1,234.5"], (857, 1120, 1234.5)),
        (";", ["857", "1.120", "1.234.567"], (857, 1120, 1234567)),
        (";", ["1\N{NO-BREAK SPACE}120,5", "2'857"], (1120.5, 2857)),
    ],
)
def test_the_column_tells_the_decimal_mark(tmp_path, separator, cells, expected):
    assert numbers(tmp_path, separator, cells) == expected


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (";", ["857", "1.120"]),
        (";", ["1.857", "1.120"]),
        (",", ["857", "1.120"]),
        (",", ["1,857", "1,120"]),
        ("\t", ["1,857", "1,120"]),
        (";", ["857", "1,120"]),
        (",", ["3.5", "1,120"]),
    ],
)
def test_a_mark_that_may_be_of_thousands_is_refused(tmp_path, separator, cells):
    with pytest.raises(DatasetError, match=r"line \d: .* could mark decimals or thousands"):
        numbers(tmp_path, separator, cells)
