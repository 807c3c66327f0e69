import pytest

from polyvec import PolyvecError
from polyvec.read.dates import read_dates


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (
            ["2026-02-03", "2026-02-03T23:30:00-05:00", "20260203", "2026/2/3", "1770076800"],
            ["2026-02-03"] * 5,
        ),
        (["3 Feb 2026", "February 3, 2026", "Tue, 03 Feb 2026 10:00 EST", "03.02.2026"], ["2026-02-03"] * 4),
        (["03/02/2026", "13/02/26 10:00"], ["2026-02-03", "2026-02-13"]),
        (["Tue 03/02/2026", "10:30 03 02 2026", "15/03/65"], ["2026-02-03", "2026-02-03", "1965-03-15"]),
        (["02/03/2026", "2/13/2026"], ["2026-02-03", "2026-02-13"]),
        (
            ["2026", "1850.0", "2026-02", "March 2026", "", "N/A"],
            ["2026", "1850", "2026-02", "2026-03", "", ""],
        ),
    ],
)
def test_dates_as_people_write_them(cells, dates):
    assert read_dates(cells) == dates


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/02/2026"], "could begin with its day or its month"),
        (["13/02/2026", "02/13/2026"], "mix two orders"),
        *(([cell], "is not a date") for cell in ("soon", "3 Feb", "46056", "12", "2026-02-30", "10:30")),
    ],
)
def test_what_cannot_be_told_is_refused(cells, message):
    with pytest.raises(PolyvecError, match=message):
        read_dates(cells)


def test_a_given_order_settles_it():
    assert [read_dates(["03/02/2026"], order) for order in ("day-first", "month-first")] == [
        ["2026-02-03"],
        ["2026-03-02"],
    ]
