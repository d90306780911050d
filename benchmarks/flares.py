"""The flare productivity of NOAA's own classes, beside that which He et al. (2021) give for theirs."""

from pathlib import Path

import numpy as np

from sunpy_features.sunspots import flare_productivity, read_flares, read_srs

# For an index of at least 1, 10 and 100 in 48 h, from January 2011 to April 2020.
PAPER = {
    "alpha": (0.14, 0.02, 0.00),
    "beta": (0.28, 0.07, 0.01),
    "beta-gamma": (0.61, 0.27, 0.02),
    "beta-delta": (0.71, 0.45, 0.10),
    "beta-gamma-delta": (0.87, 0.65, 0.22),
}


def main(data: Path) -> None:
    """Print the productivities for 2011 to 2019, with a sample for each region and day."""
    regions, flares = read_srs(data / "noaa"), read_flares(data / "noaa")
    print(f"{len(regions.meta['days'])} summaries with {len(regions)} region-days")
    print(f"{len(flares.meta['days'])} event lists with {len(flares)} flares")
    regions = regions[np.isin(regions["time"].ymdhms.year, range(2011, 2020))]
    for column, threshold in enumerate((1, 10, 100)):
        table = flare_productivity(regions, flares, threshold=threshold)
        table["paper"] = [PAPER[name][column] for name in table["hale_class"]]
        print(f"\nNOAA's classes, real, 2011 to 2019: flare index >= {threshold} in 48 h")
        table.pprint_all()
