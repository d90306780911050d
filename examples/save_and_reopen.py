"""
Saving a catalogue in ASDF
==========================

ASDF keeps the regions, the segmentation, the WCS and the provenance.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import sunpy_features
from sunpy_features.core import load_image
from sunpy_features.data import fetch

mbps = sunpy_features.detect_mbps(load_image(fetch("dkist_vbi_450nm.fits")))
with tempfile.TemporaryDirectory() as folder:
    mbps.write(Path(folder, "mbps.asdf"))
    reopened = sunpy_features.read(Path(folder, "mbps.asdf"))
print(reopened == mbps)
reopened.meta

# %%
# Both of these are Maps on the DKIST frame's own grid.

figure = plt.figure(figsize=(11, 5), layout="constrained")
for position, name in enumerate(["segmentation", "probability"], 1):
    smap = getattr(reopened, name)
    ax = figure.add_subplot(1, 2, position, projection=smap)
    image = smap.plot(axes=ax, title=name.capitalize())
    ax.coords.grid(draw_grid=False)
figure.colorbar(image)
plt.show()
