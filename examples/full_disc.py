"""
A full disc beside NOAA's report
================================

The groups on an MDI disc of 31 March 2002, and the regions that NOAA reported for the end of that day.
"""

import astropy.units as u
import matplotlib.pyplot as plt
import sunpy.map
from astropy.coordinates import SkyCoord

from sunpy_features import classify_sunspot_groups
from sunpy_features.data import fetch

continuum = sunpy.map.Map(fetch("mdi_20020331_continuum.fits"))
magnetogram = sunpy.map.Map(fetch("mdi_20020331_magnetogram.fits"))
groups = classify_sunspot_groups(continuum, magnetogram)
groups

# %%
# These rows are from NOAA's Solar Region Summary of 1 April. With the file itself, use
# `~sunpy_features.sunspots.match_noaa`.

report = {
    "9876 α": (82, -14),
    "9878 β": (68, 8),
    "9884 β": (11, -19),
    "9885 βγ": (-14, 10),
    "9886 β": (-30, 11),
    "9887 βγ": (-37, 1),
    "9888 β": (-46, -13),
    "9889 β": (-48, -20),
}

ax = plt.figure(figsize=(10, 9.5), layout="constrained").add_subplot(projection=continuum)
continuum.plot(axes=ax, norm=plt.Normalize(3000, 15000))
ax.coords.grid(draw_grid=False)
groups.plot(ax)
for name, (lon, lat) in report.items():
    # The Sun turned 3.5° between the image and the report. Each label hangs below its region, toward disc centre.
    below = SkyCoord((lon - 3.5) * u.deg, (lat - 2.8) * u.deg, frame="heliographic_stonyhurst", obstime=groups.time)
    x, y = continuum.wcs.world_to_pixel(below)
    ax.text(x + 30 * (lon < -40), y, name, ha="right" if lon > 0 else "left", va="top", color="#8c2d04", fontsize=9)
ax.set_title("Our classes above each group, and NOAA's below")
plt.show()
