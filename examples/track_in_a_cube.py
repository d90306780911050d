"""
Tracking bright points in an NDCube
===================================

The samples hold no time series, so this one is **simulated**.
"""

import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
from astropy.wcs import WCS
from ndcube import NDCube

from sunpy_features import track_mbps
from sunpy_features.mbp import simulate_granulation

maps = simulate_granulation((300, 300), frames=24, cadence=15 * u.s).maps
header = maps[0].wcs.to_header()
header.update(WCSAXES=3, CTYPE3="TIME", CUNIT3="s", CDELT3=15, CRPIX3=1, MJDREF=maps[0].date.mjd)
cube = NDCube(np.stack([each.data for each in maps]), WCS(header, fix=False))

tracks = track_mbps(cube)
tracks[:8]

# %%
# The paths over the first frame, and the speeds of the points that last a minute.

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
left.imshow(cube.data[0], origin="lower", cmap="gray")
tracks.plot(left)
left.set(title="Simulated granulation", xlabel="x [pixels]", ylabel="y [pixels]")
right.hist(tracks[tracks.lifetime >= 1 * u.min].speed.to_value(u.km / u.s))
right.set(xlabel="Speed [km/s]", ylabel="Tracks")
plt.show()
