import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table, TableAttribute, vstack
from astropy.time import Time
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sunpy.time import TimeRange

from sunpy_features import InputError
from sunpy_features.io.frames import record_frames, time_column
from sunpy_features.sunspots import (
    flare_index,
    flare_productivity,
    monthly_counts,
    plot_flare_productivity,
    plot_monthly_counts,
    plot_noaa_comparison,
    read_flares,
    read_srs,
)

EVENTS = """:Date: 2014 01 01
#Event    Begin    Max       End  Obs  Q  Type  Loc/Frq   Particulars       Reg#
  10       0031   0038      0048  G14  5   XRA  1-8A      B8.8    1.7E-03   2001
  10 +     0031   0038      0048  G15  5   XRA  1-8A      B9.0    1.7E-03
  20 +     0149   0155      0209  LEA  G   RBR  8800      1300    CastelliU 2001
  30 +    A0500  U0513     A0517  G15  5   XRA  1-8A      C9.1              2001
  40       0900   0910      0920  G15  5   XRA  1-8A      M5.0    1.0E-02
  50       2350   ////      0003  G15  5   XRA  1-8A      X17.    1.4E00    2002
:Date: 2014 01 02
NO EVENT REPORTS.
:Date: 2014 01 03
  60       0000   0010      0020  G15  5   XRA  1-8A      M1.0    1.0E-02   2001
"""


@pytest.fixture
def events(tmp_path):
    (tmp_path / "events.txt").write_text(EVENTS)
    return tmp_path / "events.txt"


def regions(times, numbers):
    return QTable({"time": Time(times), "number": numbers, "hale_class": ["beta"] * len(times)})


def test_event_list(events):
    flares = read_flares([events, events])
    assert flares["goes_class"].tolist() == ["B9.0", "C9.1", "M5.0", "X17.", "M1.0"]
    assert flares["number"].tolist() == [12001, 12001, None, 12002, 12001]
    assert flares["flux"][3] == 1.7e-3 * u.W / u.m**2
    assert flares["peak"].mask.tolist() == [False, False, False, True, False]
    assert flares["end"][3].isot == "2014-01-02T00:03:00.000"
    assert len(flares.meta["days"]) == 3


@pytest.mark.parametrize(
    ("text", "message"), [(EVENTS.replace("C9.1", "C9,1"), "can't read the flare"), ("", "not an SWPC")]
)
def test_bad_event_list(events, text, message):
    events.write_text(text)
    with pytest.raises(InputError, match=message):
        read_flares(events)


def hourly_events(day, first_serial):
    row = "{:4}       {hour:02}10   {hour:02}15      {hour:02}20  G15  5   XRA  1-8A      C1.0    1.0E-03   2001\n"
    return [f":Date: 2014 01 {day:02}\n", *(row.format((first_serial + 10 * h) % 10_000, hour=h) for h in range(24))]


@pytest.mark.parametrize(
    ("rows", "next_serial", "until"),
    [(24, None, None), (12, None, "11:10"), (21, 140, "20:10"), (12, 20, None), (24, 500, None)],
    ids=["whole", "cut and alone", "cut late, with a gap in the serials", "a quiet evening", "a gap alone"],
)
def test_a_list_cut_between_rows_covers_only_until_its_last_event(events, rows, next_serial, until):
    later = [] if next_serial is None else [":Date: 2014 01 02\nNO EVENT REPORTS.\n", *hourly_events(3, next_serial)]
    events.write_text("".join(hourly_events(1, 9900)[: rows + 1] + later))
    flares = read_flares(events)
    assert flares.meta["partial_days"] == ([["2014-01-01T00:00:00", f"2014-01-01T{until}:00"]] if until else [])
    index = flare_index(regions(["2014-01-01"] * 2, [12001, 12002]), flares, window=10 * u.h)
    assert index.tolist() == [10, 0]
    assert ("2014-01-01" in flares.meta["days"]) == (until is None)


def test_index_is_unknown_without_a_number_or_a_whole_window(events):
    times = ["2014-01-01", "2014-01-01", "2014-01-01", "2014-01-01 01:00", "2014-01-03", "2014-01-01"]
    table = regions(times, np.ma.masked_equal([12001, 12002, 12003, 12001, 12001, 0], 0))
    np.testing.assert_array_equal(flare_index(table, events), [10, 1700, 0, 19.1, np.nan, np.nan])
    assert flare_index(table, events, window=1 * u.h)[0] == 0.9
    with pytest.raises(InputError, match="don't cover"):
        flare_index(table, events, window=4 * u.day)


@pytest.mark.parametrize("as_time", [Time, list])
def test_hek_table_counts_each_flare_once(as_time):
    times = ["2014-01-01T05:00:00", "2014-01-01T05:01:00", "2014-01-01T05:02:00", "2014-01-02T07:00:00"]
    hek = Table({f"event_{name}time": as_time(times) for name in ("start", "peak", "end")})
    hek["fl_goescls"] = ["M2.0", "M2.0", "", "C1.0"]
    hek["ar_noaanum"] = MaskedColumn([2001, 12001, 0, -999], mask=[0, 0, 0, 1])
    hek["frm_name"] = ["SWPC", "SSW Latest Events", "Flare Detective - Trigger Module", "SWPC"]
    assert read_flares(hek)["number"].tolist() == [12001, None]
    flares = read_flares(hek, searched=TimeRange("2013-12-31 06:00", "2014-01-04 23:59"))
    assert flares.meta["days"] == [f"2014-01-0{day}" for day in range(1, 5)]
    assert flare_index(regions(["2014-01-01", "2014-01-03"], [12001] * 2), flares).tolist() == [20, 0]
    hek["frm_name"][[0, 3]] = "Other"
    with pytest.raises(InputError, match="several methods"):
        read_flares(hek)


def test_interval_is_binomial_for_distinct_regions_and_no_narrower_for_repeats(events):
    table = regions(["2014-01-01"] * 10, np.arange(12001, 12011))
    (once,) = flare_productivity(table, events, threshold=10)
    assert (once["flaring"], once["productivity"]) == (2, 0.2)
    assert (once["low"], once["high"]) == pytest.approx(binomtest(2, 10).proportion_ci())
    (repeated,) = flare_productivity(table[np.tile(range(10), 20)], events, threshold=10)
    assert (repeated["samples"], repeated["low"], repeated["high"]) == pytest.approx((200, once["low"], once["high"]))


def test_noaas_own_classes_give_the_papers_productivities(shared_data):
    table = read_srs([shared_data / "noaa" / f"{year}_SRS.tar.gz" for year in range(2011, 2020)])
    result = flare_productivity(table, shared_data / "noaa", threshold=10)
    # He et al. (2021) classified the groups themselves, at 20:00, so their shares differ a little.
    assert result["productivity"].tolist() == pytest.approx([0.02, 0.07, 0.27, 0.45, 0.65], abs=0.05)


def test_monthly_counts_average_a_days_frames():
    times = ["2014-01-01T00:00", "2014-01-01T12:00", "2014-01-02T00:00", "2014-03-01T00:00"]
    table = regions([times[0], times[0], times[2], times[3]], [1, 2, 3, 4])
    table["hale_class"] = ["alpha", "beta", "beta", "beta"]
    table.meta |= {"frames": [time + ":00.000" for time in times], "row_counts": [2, 0, 1, 1]}
    counts = monthly_counts(table)
    assert counts.as_array().tolist() == [("2014-01", 2, 0.5, 1.5), ("2014-02", 0, 0, 0), ("2014-03", 1, 0, 1)]
    lines = plot_monthly_counts(counts, ax=Figure().add_subplot()).lines
    np.testing.assert_array_equal(lines[1].get_ydata(), [1.5, np.nan, 1])


def test_a_selected_period_counts_only_its_own_frames():
    table = regions(["2014-01-02", "2014-02-02", "2014-02-04"], [1, 2, 3])
    days = "2013-12-31", "2014-01-02", "2014-02-01", "2014-02-02", "2014-02-03", "2014-02-04"
    table.meta |= {"frames": [f"{day}T00:00:00.000" for day in days], "row_counts": [0, 1, 0, 1, 0, 1]}
    assert monthly_counts(table)["days"].tolist() == [1, 1, 4]
    counts = monthly_counts(table[1:])
    assert counts.as_array().tolist() == [("2014-02", 3, 2)]
    assert np.ptp(plot_monthly_counts(counts, ax=Figure().add_subplot()).get_xlim()) == 30


@pytest.mark.parametrize("seed", range(5))
def test_counts_of_any_selection_and_its_rest_add_up(seed):
    rng = np.random.default_rng(seed)
    frames = np.datetime64("2014-01-02", "ms") + np.sort(rng.choice(80, 40, replace=False)) * np.timedelta64(6, "h")
    times = np.repeat(frames, rng.integers(0, 4, len(frames)))
    table = QTable({"time": time_column(times)}, meta=record_frames(frames, times))
    table["hale_class"] = rng.choice(["alpha", "beta"], len(times))
    (whole,), (alpha,) = monthly_counts(table), monthly_counts(table[table["hale_class"] == "alpha"])
    assert (alpha["days"], alpha["alpha"]) == (whole["days"], pytest.approx(whole["alpha"]))
    chosen = rng.random(len(table)) < 0.5
    assert sum(monthly_counts(table[rows])["beta"][0] for rows in (chosen, ~chosen)) == pytest.approx(whole["beta"])


def test_overlapping_tables_count_each_flare_once(events):
    flares = read_flares(events)
    table = regions(["2014-01-01"] * 2, [12001, 12002])
    stacked = vstack([flares[1:], flares[:4]])
    assert flare_index(table, stacked).tolist() == flare_index(table, flares).tolist() == [10, 1700]
    assert read_flares(stacked).meta["days"] == flares.meta["days"]


def test_a_list_cut_inside_any_line_is_refused(events):
    row = "  30 +     0500   0513      0517  G15  5   XRA  1-8A      X2.2    1.6E-01   2001\n"
    header = ":Product: 20140101events.txt\n:Date: 2014 01 01\n#Event    Begin\n\n"
    cuts = [header[:size] for size in range(1, len(header) + 1)] + [header + row + row[:size] for size in range(1, 80)]
    for text in [*cuts, *(cut + header + row for cut in cuts[10:]), header + row + header[:20]]:
        events.write_text(text)
        with pytest.raises(InputError, match="cut short"):
            read_flares(events)
    events.write_text(header + row.rstrip())
    assert read_flares(events)["number"].tolist() == [12001]


def test_the_current_days_list_covers_only_until_it_was_written(events):
    events.write_text(":Created: 2014 Jan 01 1202 UT\n" + EVENTS)
    table = regions(["2014-01-01T00:00", "2014-01-01T06:00", "2014-01-02T00:00"], [12001] * 3)
    np.testing.assert_array_equal(flare_index(table, events, window=12 * u.h), [10, np.nan, 0])


def test_a_failed_search_is_not_a_quiet_sun():
    class Response(Table):
        errors = TableAttribute(default=[])  # as in sunpy's table, from version 7.1

    october, table = TimeRange("2014-10-01", "2014-11-01"), regions(["2014-10-20"], [12192])
    assert flare_index(table, read_flares(Response(), searched=october)).tolist() == [0]
    failed = Response(errors=OSError("timed out"))
    for source in (failed, QTable(failed)):
        with pytest.raises(InputError, match=r"search failed \(timed out"):
            read_flares(source, searched=october)


def test_lists_are_put_on_one_scale(events):
    events.write_text(EVENTS.replace("2014", "2024").replace("G15  5   XRA  1-8A      M", "G18  5   XRA  1-8A      M"))
    flares = read_flares(events)
    assert flares["goes_class"][[1, 2]].tolist() == ["C9.1", "M5.0"]
    assert read_flares(flares)["flux"][[1, 2]].value.tolist() == pytest.approx([9.1e-6, 3.5e-5])
    hek = Table({"event_starttime": ["2019-12-01", "2020-01-01"], "fl_goescls": ["X1.0"] * 2, "ar_noaanum": [0] * 2})
    assert read_flares(hek)["flux"].value.tolist() == pytest.approx([1e-4, 7e-5])


def test_plots_of_classes(events):
    table = flare_productivity(regions(["2014-01-01"] * 2, [12001, 12005]), events)
    assert plot_flare_productivity(table, ax=Figure().add_subplot()).lines[0].get_ydata().tolist() == [0.5]
    axes = plot_noaa_comparison(Table({"hale_class": ["beta"], "ours": [3], "noaa": [2]}), ax=Figure().add_subplot())
    assert [bar.get_height() for bar in axes.patches] == [3, 2]
    assert axes.get_xticklabels()[0].get_text() == "β"
