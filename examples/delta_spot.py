"""
Why AR 11158 is a δ
===================

This SHARP cutout was taken minutes after the region's X2.2 flare of 15 February 2011.
"""

import matplotlib.pyplot as plt
import sunpy.map
from astropy.coordinates import SkyCoord

from sunpy_features import classify_sunspot_groups
from sunpy_features.data import fetch
from sunpy_features.sunspots import composite_image

continuum = sunpy.map.Map(fetch("hmi_ar11158_continuum.fits"))
magnetogram = sunpy.map.Map(fetch("hmi_ar11158_magnetogram.fits"))
(group,) = classify_sunspot_groups(continuum, magnetogram)
print(group.explain().replace("; ", ";\n"))

# %%
# Each δ pair is two umbrae of opposite polarity in one penumbra, under 2° apart.

pairs = group.delta_pairs
pairs

# %%
# In the composite image of He et al. (2021), penumbrae are outlined, positive umbrae are red and negative ones blue.

ax = plt.figure(figsize=(10, 5.6), layout="constrained").add_subplot(projection=continuum)
ax.imshow(composite_image(continuum, magnetogram), origin="lower")
where = SkyCoord(pairs["lon"], pairs["lat"], frame=group.center.frame)
ax.plot_coord(where, "o", markersize=13, markerfacecolor="none", markeredgecolor="yellow", mew=2, label="δ pair")
group.plot(ax, color="black")
ax.set(title="AR 11158", xlabel="Carrington longitude", ylabel="Latitude")
ax.legend(facecolor="grey")
plt.show()
