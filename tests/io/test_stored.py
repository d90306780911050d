"""Files of every released format version must stay readable. They hold simulated data, and are never remade."""

from pathlib import Path

import asdf
import astropy.units as u
import numpy as np
import pytest

from sunpy_features import read, uSH

STORED = Path(__file__).parent / "stored"


@pytest.mark.filterwarnings("ignore::asdf.exceptions.AsdfPackageVersionWarning")  # under an older asdf
def test_version_1_0_0():
    groups = read(STORED / "1.0.0.asdf")
    with asdf.open(STORED / "1.0.0.asdf") as file:
        group, group_tracks, mbps, mbp_tracks = (file[key] for key in ("group", "group_tracks", "mbps", "mbp_tracks"))
    assert groups.hale_class.tolist() == ["alpha", "alpha"]
    assert u.allclose(groups.area, [27.89, 18.76] * uSH, atol=0.01 * uSH)
    assert u.allclose(groups.center.lon, [20.774, 58.256] * u.deg, atol=0.001 * u.deg)
    assert group.contains(groups.center).tolist() == [False, True]
    assert group.explain() == groups[1].explain()
    assert group_tracks.lifetime.to_value(u.day).tolist() == [1, 1]
    assert np.count_nonzero(mbps.segmentation.data) == 58
    assert mbps.probability.data.max() == pytest.approx(0.9974, abs=1e-4)
    assert mbp_tracks.speed.to_value(u.km / u.s).tolist() == pytest.approx([1.145, 1.056], abs=1e-3)
    for result in (groups, group_tracks, mbps, mbp_tracks):
        assert f"{len(result.to_table())} {type(result).__name__}" in repr(result)
