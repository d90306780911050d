"""
Regions at another time, on another map
=======================================

A region belongs to the Sun, and not to the pixels that it was found in.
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

# %%
# ``rotate_to`` says where the groups will be.

later = groups.time + 4 * u.day
groups.rotate_to(later)

# %%
# Drawn on any map, regions follow the Sun's rotation to that map's time. The first map here is the magnetogram,
# rolled by 30°. The second is an empty view from the Earth four days on, when the westernmost group has set.

rolled = magnetogram.rotate(30 * u.deg, order=1)
center = SkyCoord(0 * u.arcsec, 0 * u.arcsec, frame="helioprojective", observer="earth", obstime=later)
header = sunpy.map.make_fitswcs_header((512, 512), center, scale=[4, 4] * u.arcsec / u.pix)
future = sunpy.map.Map(0 * continuum.data[:512, :512], header)

figure = plt.figure(figsize=(12, 6), layout="constrained")
left, right = figure.add_subplot(121, projection=rolled), figure.add_subplot(122, projection=future)
rolled.plot(axes=left, norm=plt.Normalize(-400, 400), title="The magnetogram, rolled")
future.plot(axes=right, title="Four days later")
future.draw_grid(axes=right, annotate=False)
future.draw_limb(axes=right)
for ax in (left, right):
    groups.plot(ax)
    ax.coords.grid(draw_grid=False)
plt.show()
