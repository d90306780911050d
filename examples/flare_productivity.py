"""
Flare productivity
==================

How flares divide among the classes. The samples hold NOAA's reports for one day, which shows the calls but proves
nothing; :doc:`/noaa` has the result of the same calls on nine years of them.
"""

import astropy.units as u
import matplotlib.pyplot as plt
import sunpy.map

from sunpy_features import classify_sunspot_groups, sunspots
from sunpy_features.data import fetch

regions = sunspots.read_srs(fetch("20110215SRS.txt"))
flares = sunspots.read_flares(fetch("20110215events.txt"))
regions["flare_index"] = sunspots.flare_index(regions, flares, window=24 * u.h)
regions["number", "hale_class", "area", "flare_index"]

# %%
# Our own groups get their NOAA numbers, and with them their flares, by matching. The report, compiled the day before,
# has no δ for AR 11158.

groups = classify_sunspot_groups(*(sunpy.map.Map(fetch(f"hmi_ar11158_{kind}.fits")) for kind in ("continuum", "br")))
matches = sunspots.match_noaa(groups, regions)
matches["flare_index"] = sunspots.flare_index(matches, flares, window=21 * u.h)
matches["number", "hale_class", "noaa_class", "flare_index"]

# %%
# With four regions, the intervals are as wide as they should be.

productivity = sunspots.flare_productivity(regions, flares, window=24 * u.h, threshold=1)
sunspots.plot_flare_productivity(productivity)
plt.show()
