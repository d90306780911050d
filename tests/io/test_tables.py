import csv
import io
import pickle
import re
from functools import partial
from operator import methodcaller
from string import whitespace

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable
from astropy.time import Time

from sunpy_features import InputError, read, track_mbps, track_sunspot_groups, uSH
from sunpy_features.io import concatenate, to_pandas, write
from sunpy_features.io.frames import record_frames, row_times
from sunpy_features.io.tables import plain

FORMATS = [".ecsv", ".fits", ".csv"]


def cells(table):
    return {name: (column.tolist(), column.unit) for name, column in plain(table).columns.items()}


@pytest.fixture
def series(results):
    """Three frames, of which the second is empty."""
    groups = results["groups"]
    return [groups, groups[:0].rotate_to("2014-01-02"), groups[1:].rotate_to("2014-01-03")]


@pytest.mark.parametrize("suffix", FORMATS)
def test_masks_units_text_and_times(suffix, tmp_path):
    mask = [True, False, False]
    table = QTable({"file": ['/données/a, "b".fits', "#1", "007"], "note": ["", "β;γ", "two\nlines"]})
    for name, values in {"number": [0, 999999, -1], "sure": [True, True, False], "small": np.int8([1, 2, -3])}.items():
        table[name] = MaskedColumn(values, mask=mask)
    table["area"] = MaskedColumn([1.0, 0, 0], mask=mask, unit=uSH)
    table["counts"] = [1.5, 2, 3] * u.DN / u.s
    table["peak"] = [1.0, 2, 3] * u.G
    table["seen"] = Time(np.ma.array(["2016-12-31T23:59:60.5"] * 3, mask=mask))
    for rows in (table, table[:0]) if suffix != ".csv" else (table,):
        write(rows, tmp_path / f"a{suffix}", overwrite=True)
        copy = read(tmp_path / f"a{suffix}")
        assert cells(copy) == cells(rows) == cells(pickle.loads(pickle.dumps(copy)))
        assert type(copy["peak"]) is u.Quantity
        assert isinstance(copy["seen"], Time)


@pytest.mark.parametrize("suffix", FORMATS)
def test_any_text_reads_back(suffix, tmp_path):
    rng = np.random.default_rng(0)
    marks = [*"a1#\n\r\t ,;\"'\\β\x0c\u2028", "\r\n"]
    notes = ["one\n#two", "one\n\n two ", *("".join(rng.choice(marks, rng.integers(6))) for _ in range(300))]
    write(QTable({"note": notes, "id": np.arange(len(notes)), "last": notes}), tmp_path / f"a{suffix}")
    copy = read(tmp_path / f"a{suffix}")
    kept = {".ecsv": str, ".fits": methodcaller("rstrip", whitespace), ".csv": partial(re.sub, "\r\n?", "\n")}[suffix]
    assert copy["note"].tolist() == copy["last"].tolist() == list(map(kept, notes))


def test_ecsv_keeps_a_column_of_arrays_beside_such_text(tmp_path):
    table = QTable({"note": ["#1", "a\n#"], "place": [[1.5, np.nan], [2, 3]] * u.km})
    write(table, tmp_path / "a.ecsv")
    copy = read(tmp_path / "a.ecsv")
    assert copy["note"].tolist() == ["#1", "a\n#"]
    np.testing.assert_array_equal(copy["place"], table["place"])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_row_without_a_time_is_saved_but_is_of_no_frame(suffix, tmp_path):
    times = Time(np.ma.array(["2014-01-01T00:00:00"] * 3, mask=[False, True, False]))
    write(QTable({"time": times, "id": [1, 2, 3]}), tmp_path / f"a{suffix}")
    copy = read(tmp_path / f"a{suffix}")
    assert copy["time"].mask.tolist() == [False, True, False]
    assert record_frames([], row_times(copy, missing_ok=True))["row_counts"] == [2]
    with pytest.raises(InputError, match="without a time"):
        row_times(copy)


@pytest.mark.parametrize("suffix", [".asdf", *FORMATS])
def test_added_columns_are_saved(results, suffix, tmp_path):
    found = results["mbps"][1:]
    mine = found.with_columns(field=np.arange(len(found)) * u.G, note="mine", seen=found.time)
    mine.write(tmp_path / f"a{suffix}")
    copy = read(tmp_path / f"a{suffix}")
    assert np.all(copy["field"] == mine.field)
    assert (copy["note"][0], copy["seen"][0].isot) == ("mine", found.time.isot)


@pytest.mark.parametrize(("name", "track"), [("mbp_tracks", track_mbps), ("group_tracks", track_sunspot_groups)])
def test_added_columns_are_tracked(results, name, track, tmp_path):
    first, second = results[name].catalogues
    track([first, second.with_columns(mine=second.id * u.G)]).write(tmp_path / "a.asdf")
    history = read(tmp_path / "a.asdf").history
    np.testing.assert_array_equal(history["mine"].to_value(u.G), np.where(history["frame"], history["id"], np.nan))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_list_of_catalogues_keeps_its_frames_and_views(series, suffix, tmp_path):
    table = concatenate(series)
    table.meta["views"] = {time: [[-1.5, 2.0, 3.0, 4.0]] for time in table.meta["frames"][1:]}
    write(table, tmp_path / f"a{suffix}")
    write(series, tmp_path / f"b{suffix}")
    for copy in (read(tmp_path / f"a{suffix}"), read(tmp_path / f"b{suffix}")):
        assert copy.colnames == table.colnames
        assert [time[:10] for time in copy["time"].isot] == ["2014-01-01"] * len(series[0]) + ["2014-01-03"] * len(
            series[2]
        )
        assert copy.meta["frames"] == [f"2014-01-0{day}T00:00:00.000" for day in (1, 2, 3)]
        assert copy.meta["row_counts"] == list(map(len, series))
    assert read(tmp_path / f"a{suffix}").meta["views"] == table.meta["views"]


def test_concatenate_keeps_what_differs(series):
    other = series[2].with_columns(mine=1).replace(meta=series[2].meta | {"threshold": 0.2})
    table = concatenate([concatenate(series[:2]), other])
    assert table["mine"].mask.tolist() == [True] * len(series[0]) + [False] * len(other)
    assert "threshold" not in table.meta
    assert [table.meta["per_frame"][time]["threshold"] for time in table.meta["frames"]] == [0.5, 0.5, 0.2]
    assert to_pandas(series)["time"].dt.day.unique().tolist() == [1, 3]


def resave(text, *, delimiter=",", cell=str, ending="\r\n", **options):
    saved = io.StringIO()
    rows = [[cell(each) for each in row] for row in csv.reader(io.StringIO(text))]
    csv.writer(saved, delimiter=delimiter, lineterminator=ending, **options).writerows(rows)
    return saved.getvalue()


def in_german(cell):
    cell = re.sub(r"^(\d{4})-(\d\d)-(\d\d)T(.{8}).000$", r"\3.\2.\1 \4", cell)
    return cell.replace(".", ",").upper() if re.fullmatch(r"-?\d+\.\d+(e.\d+)?", cell) else cell


def commas(text):
    return "," * text.partition("\n")[0].count(",")


SPREADSHEETS = {
    "excel": lambda text: "\ufeff" + resave(text),
    "no last line break": lambda text: resave(text).rstrip(),
    "german": lambda text: resave(text, delimiter=";", cell=in_german),
    "tabs": lambda text: resave(text, delimiter="\t"),
    "all quoted": lambda text: resave(text, quoting=csv.QUOTE_ALL),
    "empty rows": lambda text: f"{text}{commas(text)}\n\n",
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: f"Groups of January{commas(text)}\n{commas(text)}\n{text}",
    "times with a space": lambda text: re.sub(r"(?m)^(.{10})T(.{8})\.000", r"\1 \2", text),
}


@pytest.mark.parametrize("change", SPREADSHEETS)
def test_a_csv_that_a_spreadsheet_saved_again(series, change, tmp_path):
    write(series, tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_text()
    (tmp_path / "b.csv").write_bytes(SPREADSHEETS[change](text).encode())
    table, copy = read(tmp_path / "a.csv"), read(tmp_path / "b.csv")
    assert repr(cells(copy)) == repr(cells(table))
    assert copy.meta == table.meta


@pytest.mark.parametrize("times", [("2/1/2014 9:30", "13/1/2014 9:30"), ("1/2/2014 9:30", "1/13/2014 10:30+01:00")])
def test_one_date_settles_the_order_of_day_and_month(times, tmp_path):
    (tmp_path / "a.csv").write_text("time;id;area [uSH]\n{};1,0;1.234,5\n{};2,0;2,5\n".format(*times))
    table = read(tmp_path / "a.csv")
    assert table["time"].isot.tolist() == ["2014-01-02T09:30:00.000", "2014-01-13T09:30:00.000"]
    assert (table["id"].dtype.kind, table["area"].value.tolist()) == ("i", [1234.5, 2.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,area [uSH]\n1,"1,234"\n', "Line 2 .* '1,234'"),
        ("id;area [uSH]\n1;0,5\n2;1.234\n", "Line 3 .* '1.234'"),
        ("time,id\n01/02/2014 12:00,1\n", "told apart"),
        ("time,id\n41932.5,1\n", "year first"),
        ("id,mu\n1,0.5\nTotal,0.5\n", "Line 3 .* 'Total'"),
        ("id,mu\n1,0.5,mine\n", "under no heading"),
        ("id,lon [DEG]\n1,2\n", "no unit"),
        ("1,0.5\n2,0.7\n", "headings back"),
        ("id,mu\n1,0.5", "add a line break"),
    ],
)
def test_an_ambiguous_csv_is_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.csv")


def test_a_twelve_hour_clock_and_the_row_numbers_of_pandas(tmp_path):
    (tmp_path / "a.csv").write_text(",time,id\n0,10/19/2014 11:59:25 PM,1\n1,10/20/2014 12:30:00 AM,1\n")
    table = read(tmp_path / "a.csv")
    assert table.colnames == ["time", "id"]
    assert table["time"].isot.tolist() == ["2014-10-19T23:59:25.000", "2014-10-20T00:30:00.000"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_frames_that_a_selection_emptied_are_kept(series, suffix, tmp_path):
    table = concatenate(series)
    write(table[:1], tmp_path / f"a{suffix}")
    assert list(read(tmp_path / f"a{suffix}").meta["frames"]) == list(table.meta["frames"])
