import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.coordinates import SkyCoord
from skimage.draw import disk

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.frame import as_frame
from sunpy_features.core.measure import base_columns, provenance


@pytest.fixture(scope="session")
def make_map():
    def make(size=200, roll=0.0, time="2020-03-05T12:00", observer_lon=0.0, kind="disc"):
        observer = SkyCoord(
            observer_lon * u.deg, -7 * u.deg, 0.99 * u.au, frame="heliographic_stonyhurst", obstime=time
        )
        shared = {"obstime": time, "observer": observer, "rsun": 696_000 * u.km}
        if kind == "disc":
            center = SkyCoord(30 * u.arcsec, -20 * u.arcsec, frame="helioprojective", **shared)
            options = {"scale": [2100 / size] * 2 * u.arcsec / u.pix}
        else:
            center = SkyCoord(10 * u.deg, 15 * u.deg, frame="heliographic_stonyhurst", **shared)
            center = center.transform_to("heliographic_carrington")
            options = {"scale": [40 / size] * 2 * u.deg / u.pix, "projection_code": "CEA"}
        data = np.random.default_rng(0).random((size, size)).astype("f4")
        header = sunpy.map.make_fitswcs_header(data, center, rotation_angle=roll * u.deg, instrument="<b>", **options)
        return sunpy.map.Map(data, header)

    return make


@pytest.fixture(scope="session")
def make_catalogue():
    def make(source, circles=((100, 100, 9), (130, 60, 5), (100, 187, 4)), **options):
        frame = as_frame(source, **options)
        labels = np.zeros(frame.data.shape, int)
        for label, (y, x, radius) in enumerate(circles, 1):
            labels[disk((y, x), radius, shape=labels.shape)] = label
        footprints = Footprints.from_labels(labels)
        meta = provenance("circles", {"image": frame.grid})
        return Catalogue(frame.grid, footprints, base_columns(frame, footprints), meta, frame.data)

    return make
