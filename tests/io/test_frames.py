import astropy.units as u
import numpy as np
from astropy.time import Time

from sunpy_features.io.frames import time_column, utc_times


def test_times_agree_with_astropys_text_in_any_scale():
    times = Time("1975-01-01", scale="tai") + np.random.default_rng(0).uniform(0, 50, 500) * u.yr
    converted = utc_times(times)
    assert converted.astype(str).tolist() == times.utc.isot.tolist()
    assert utc_times(times[0]) == converted[0]
    assert utc_times(Time("2016-12-31T23:59:60.5")) == np.datetime64("2017-01-01T00:00:00.5")
    converted[3] = np.datetime64("NaT", "ms")
    np.testing.assert_array_equal(utc_times(time_column(converted)), converted)
    assert len(utc_times(time_column(converted[:0]))) == 0
