"""The manual's pictures of real data."""

from pathlib import Path

import astropy.units as u
from matplotlib.figure import Figure

from sunpy_features import classify_sunspot_groups, detect_mbps, track_sunspot_groups
from sunpy_features.core import load_image
from sunpy_features.sunspots.fitting.observed import pair_files

IMAGES = Path(__file__).parents[1] / "docs/images"


def front_page(data: Path) -> None:
    """Both detectors on the samples."""
    (group,) = classify_sunspot_groups(*(data / f"samples/hmi_ar11158_{kind}.fits" for kind in ("continuum", "br")))
    mbps = detect_mbps(load_image(data / "samples/gst_tio.png"), scale=0.034 * u.arcsec / u.pix)

    figure = Figure(figsize=(14, 4.3), layout="constrained")
    spots, field, points = figure.subplots(1, 3, width_ratios=(1.45, 1.45, 1))
    group.figure(axes=[spots, field])
    spots.set_title(f"AR 11158 in HMI's continuum: {group.hale_class.symbol} {group.mcintosh}")
    mbps.figure(axes=points)
    points.set(title="Bright points: GST TiO", xlim=(100, 480), ylim=(259, 639))
    figure.savefig(IMAGES / "results.png", dpi=85)


def sunspot_track(data: Path) -> None:
    """AR 12192 from the limb on, beside NOAA's reports."""
    continua, fields = zip(*(pair for pair in pair_files(data) if pair[0].name >= "hmi.20141017"), strict=True)
    summaries, flares = data / "noaa/2014_SRS.tar.gz", data / "noaa/2014_events.tar.gz"
    track = track_sunspot_groups(continua, fields, summaries=summaries).by_number(12192)
    figure = Figure(figsize=(8, 9), layout="constrained")
    track.plot(figure, summaries=summaries, flares=flares).savefig(IMAGES / "sunspot_track.png", dpi=85)


def main(data: Path) -> None:
    """Draw them."""
    front_page(data)
    sunspot_track(data)
