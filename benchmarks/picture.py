"""The picture on the front page."""

from pathlib import Path

import astropy.units as u
import numpy as np
from matplotlib.figure import Figure

from sunpy_features import classify_sunspot_groups, detect_mbps
from sunpy_features.core import load_image


def main(data: Path) -> None:
    """Draw it, from real samples."""
    groups = classify_sunspot_groups(
        *(load_image(data / f"samples/mdi_20020331_{kind}.fits") for kind in ("continuum", "magnetogram"))
    )
    mbps = detect_mbps(load_image(data / "samples/gst_tio.png"), scale=0.034 * u.arcsec / u.pix)

    figure = Figure(figsize=(10, 4.3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.5, 1))
    left.imshow(groups.image, origin="lower", cmap="gray", vmin=0.35, vmax=1.25)
    left.set(xlim=(90, 660), ylim=(360, 740), title="Sunspot groups: SOHO/MDI, 31 March 2002")
    right.imshow(mbps.image, origin="lower", cmap="gray")
    x, y = np.clip([np.median(mbps.x.value) - 170, np.median(mbps.y.value) - 170], 0, 299)
    right.set(xlim=(x, x + 340), ylim=(y, y + 340), title="Bright points: GST TiO")
    for ax, found in ((left, groups), (right, mbps)):
        found.plot(ax)
        ax.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs/images/results.png", dpi=100)
