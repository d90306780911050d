import datetime
import gzip
import tarfile

import numpy as np
import pytest
from sunpy.coordinates import sun

from sunpy_features import InputError
from sunpy_features.sunspots import debrecen

ROWS = """a header
s,2012,03,01,10,59,60,11400,1,20,200,10,100,10.00,100.00,20.00,300.00,0.4000
s,2012,03,01,10,59,60,11400m,1,0,2,0,1,20.00,90.00,10.00,340.00,0.4000
s,2012,03,01,10,59,60,11400,2,10,-1,5,-1,10.00,101.00,21.00,300.00,0.4000
s,2012,03,01,10,59,60,11400,3,-2,-1,-2,-1,10.00,101.20,21.20,300.00,0.4000
s,2012,03,01,10,59,60,11400,4,0,6,0,3,11.00,95.00,15.00,300.00,0.4000
s,2012,03,01,10,59,60,11400,5,2,-9,1,-9,11.00,94.00,14.00,300.00,0.4000
s,2012,03,01,10,59,60,11400,6,2,-1,1,-1,11.00,54.00,-26.00,300.00,0.4000
"""
REGIONS = """date,noaa_number,location,lo,area,z_class,ll,nn,mag_type_raw,mag_type
2012-03-01,1400,N10W14,100,50,Cso,5,3,Beta,β
2012-03-02,1400,N10W27,100,70,DAO,7,4,BETA-GAMMA,βγ
"""


def folder_with(tmp_path, rows):
    (tmp_path / "debrecen").mkdir(parents=True)
    (tmp_path / "noaa").mkdir()
    (tmp_path / "debrecen" / "spots_2012.csv.gz").write_bytes(gzip.compress(rows.encode()))
    (tmp_path / "noaa" / "regions_1996_2026.csv").write_text(REGIONS, encoding="utf-8")
    return tmp_path


def test_shared_areas_letters_and_the_next_days_class(tmp_path):
    (observation,) = debrecen.read_observations(folder_with(tmp_path, ROWS), [2012])
    group, lettered = observation.groups
    assert observation.time == datetime.datetime(2012, 3, 1, 11)
    # The last two rows point to a spot that is missing and to one that is 46° away.
    assert group.penumbra.tolist() == [0, 0, 0, 3, 4, 5]
    assert group.umbra.tolist() == [0, 1, 1, 3, 4, 5]
    lon, _, area, umbra_area = group.whole_spots()
    assert area.tolist() == [100, 3, 0, 0]
    assert umbra_area.tolist() == [15, 0, 1, 1]
    assert lon[0] == pytest.approx(20.37, abs=0.01)
    assert group.noaa == ("beta-gamma", "Dao", 70, 7, 4)
    assert (lettered.lettered, lettered.number, lettered.noaa) == (True, 11400, None)


def test_debrecens_and_noaas_own_files_give_the_same(tmp_path):
    copied = folder_with(tmp_path / "copied", ROWS)
    own = folder_with(tmp_path / "own", "")
    for path in list(own.rglob("*.*")):
        path.unlink()
    lines = [
        "d 2012 03 01 10 59 60 DEBR            33   208    17   104 2455987.95833 -21.67  -7.22",
        "g 2012 03 01 10 59 60 11400           33   206    17   103  10.00 100.00  20.00 300.00 0.4000",
        "g 2012 03 01 10 59 60 11401            0     0     0     0 999999 999999 999999 999999 999999",
    ]
    widths = 1, 4, 2, 2, 2, 2, 2, -6, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6  # as Debrecen's DPDformat.txt gives them
    for row in ROWS.splitlines()[1:]:
        lines.append(" ".join("%*s" % cell for cell in zip(widths, row.split(","), strict=True)))  # noqa: UP031
    (own / "debrecen" / "DPD2012.txt").write_text("\r\n".join(lines))
    for year, rows in ((2012, "1400 N10W27   100  0070 Dao  07   04 Beta-Gamma"), (2013, "None")):
        summary = tmp_path / f"{year}0302SRS.txt"
        summary.write_text(f"SRS Number 62 Issued at 0030Z on 02 Mar {year}\nNN Mag Type\n{rows}\nIA. Plages\n")
        with tarfile.open(own / "noaa" / f"{year}_SRS.tar.gz", "w:gz") as archive:
            archive.add(summary, summary.name)

    (expected,), (found,) = (debrecen.read_observations(folder, [2012]) for folder in (copied, own))
    assert found[:2] == expected[:2]
    np.testing.assert_equal(list(map(vars, found.groups)), list(map(vars, expected.groups)))
    assert found.groups[0].noaa.mcintosh == "Dao"


def test_a_broken_row_is_named(tmp_path):
    with pytest.raises(InputError, match=r"spots_2012.*row"):
        debrecen.read_observations(folder_with(tmp_path, ROWS + "s,2012,03,02,10\n"), [2012])


def test_scored_days_are_not_trained_on():
    assert debrecen.is_training_day(datetime.date(2014, 9, 1))
    for day in ("2014-09-20", "2014-10-10", "2014-11-10", "2002-03-31", "2015-06-21"):
        assert not debrecen.is_training_day(datetime.date.fromisoformat(day))


def test_a_real_year(shared_data):
    observations = debrecen.read_observations(shared_data, [2011])
    assert len(observations) == 365
    day = observations[44]
    (group,) = (group for group in day.groups if group.name == "11158")
    assert day.time.date() == datetime.date(2011, 2, 14)
    assert group.noaa.hale_class.startswith("beta-gamma")
    assert day.b0 == pytest.approx(sun.B0(day.time).deg, abs=0.4)
    assert np.average(group.lat, weights=group.area) == pytest.approx(-20, abs=1)
