"""The bright points of one image."""

from functools import cached_property
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from sunpy.map import GenericMap

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.flags import Flag
from sunpy_features.core.geometry import outline, sphere
from sunpy_features.core.region import Region
from sunpy_features.inputs.frame import Frame
from sunpy_features.mbp.measure import PIXEL_VALUES, measure_bright_points
from sunpy_features.mbp.outlines import split_at_saddles
from sunpy_features.mbp.prepare.frame import LIMB_MU
from sunpy_features.mbp.prepare.resampling import CELL_KM, cell_means

__all__ = ["BrightPoint", "BrightPoints"]

# The least dip between two points of a chain, in standard deviations of the granulation: about 2% of the intensity,
# and several times the noise of a restored frame.
LEAST_DIP = 0.2
AREA_CELL_KM = 1500  # Away from the limb, foreshortening changes by under 1% across this.
FRAME_NOTES = {
    "low_resolution": "The image is too soft to count bright points on.",
    "near_limb": "The image lies too near the limb to count bright points on.",
    "uncalibrated": "The image has 8 bits or may be no intensity, so contrast and mean_intensity may be distorted.",
    "doubtful_scale": "The granules contradict the pixel scale, which the sizes follow. See meta['scale_factor'].",
}


class BrightPoint(Region):
    """One magnetic bright point: a region on the Sun, with the columns of `BrightPoints` as attributes."""


class BrightPoints(Catalogue):
    """
    The magnetic bright points of one image, from `~sunpy_features.detect_mbps`.

    Attributes
    ----------
    area : `~astropy.units.Quantity`
        On the surface, corrected for foreshortening like the other sizes.
    diameter : `~astropy.units.Quantity`
        Of the circle with the same area.
    length : `~astropy.units.Quantity`
        Along the curved midline.
    width : `~astropy.units.Quantity`
        Across the midline: the minor axis of the ellipse with the same spread.
    orientation : `~astropy.units.Quantity`
        Of the long axis, from solar west towards north, between -90° and 90°. NaN for an unresolved point.
    shape : `numpy.ndarray`
        ``"point"``, ``"elongated"``, ``"knee"``, ``"flower"`` or ``"unresolved"``.
    peak_x, peak_y : `~astropy.units.Quantity`
        The brightest pixel.
    mean_intensity : `numpy.ndarray`
        Over the mean of the surrounding granulation. It is NaN where ``contrast`` is.
    contrast : `numpy.ndarray`
        The brightest pixel over the mean of the surrounding granulation, minus 1. It needs data whose zero is
        darkness, which an 8-bit picture's is not, and is NaN if the granulation's mean is too near zero for that.
    prominence : `numpy.ndarray`
        The brightest pixel's excess in standard deviations of the granulation, which needs no calibration.
    score : `numpy.ndarray`
        How clear a bright point it is, from 0 to 1: the network's highest probability on it, weighed by its height and
        its surroundings. NaN for the ``"laplacian"`` method.
    chain : `numpy.ndarray`
        After `split`, the ``id`` of the feature that each point was part of.
    """

    item_class = BrightPoint
    shown: ClassVar[dict[str, str]] = {
        "id": "d",
        "lon": ".4f",
        "lat": ".4f",
        "diameter": ".0f",
        "length": ".0f",
        "contrast": ".2f",
        "shape": "s",
        "score": ".2f",
        "flags": "s",
    }

    @property
    def probability(self) -> GenericMap:
        """The network's output for every pixel, as a Map on the input's grid. Slices keep all of it."""
        if "probability" not in self.layers:
            raise ValueError(f"The {self.meta['method']!r} method gives no probability. Use method='transcnn'.")
        style = {"cmap": "magma", "title": "Probability of a bright point"}
        return self.grid.to_map(self.layers["probability"].copy(), plot_settings=style)

    @cached_property
    def peak(self) -> SkyCoord:
        """The brightest pixel of each feature, in `~sunpy.coordinates.frames.HeliographicStonyhurst`."""
        self._require("peak_x" in self.columns, "peaks")
        vectors = self.grid.locate(self.peak_x.value, self.peak_y.value).vectors
        vectors = sphere.differential_rotation(vectors, self.grid.time, self.time)
        return outline.surface_coordinates(vectors, self.time, self.grid.rsun)

    @property
    def searched(self) -> GenericMap:
        """A Map that is 1 where points were sought, and 0 on spots, pores, gaps and the sky. Slices keep all of it."""
        return self._label_map(self._searched.astype(np.uint8), 1)

    @property
    def _searched(self) -> np.ndarray:
        self._require("searched" in self.layers, "searched area")
        return self.layers["searched"]

    @cached_property
    def searched_area(self) -> u.Quantity:
        """The area of `searched` on the surface, corrected for foreshortening."""
        if "searched_area_km2" in self.meta:  # The tracker keeps this, and drops the mask.
            return (self.meta["searched_area_km2"] * u.km**2).to(u.Mm**2)
        # A pixel's area changes little across a cell, so the middle one stands for each.
        foreshortened = self.grid.locate(*np.meshgrid(*([0, n - 1] for n in self.grid.shape[::-1]))).mu.min() < LIMB_MU
        step = max(1, round((CELL_KM if foreshortened else AREA_CELL_KM) / max(self.grid.km_per_pixel)))
        starts = [np.arange(0, n, step) for n in self.grid.shape]
        sides = [np.diff(start, append=n) for start, n in zip(starts, self.grid.shape, strict=True)]
        counts = cell_means(self._searched, (step, step)) * np.outer(*sides)
        y, x = ((start + (side - 1) / 2)[at] for start, side, at in zip(starts, sides, counts.nonzero(), strict=True))
        return (counts[counts > 0] @ self.grid.pixel_area(x, y, self.grid.locate(x, y)) * u.km**2).to(u.Mm**2)

    @property
    def number_density(self) -> u.Quantity:
        """How many of this catalogue's features there are on each Mm² of `searched_area`. NaN if that is nothing."""
        return len(self) / self._area_or_nan

    @property
    def filling_factor(self) -> float:
        """The share of `searched_area` that this catalogue's features cover. NaN if that is nothing."""
        return float(self.area.sum() / self._area_or_nan)

    @property
    def _area_or_nan(self) -> u.Quantity:
        return self.searched_area if self.searched_area > 0 else np.nan * u.Mm**2

    def split(self) -> Self:
        """
        Cut chains at their intensity saddles into single points.

        Two peaks are two points if the intensity between them dips by 0.2 standard deviations of the granulation.

        Returns
        -------
        `BrightPoints`
            The same pixels as points with a new ``id``, each measured afresh, and with its feature's ``id`` as
            ``chain``. Columns that you added describe whole features, and are left out.

        Examples
        --------
        >>> from sunpy_features import detect_mbps
        >>> from sunpy_features.mbp import simulate_granulation
        >>> mbps = detect_mbps(simulate_granulation(n_points=5).maps[0])
        >>> set(mbps.split().chain) == set(mbps.id)
        True
        """
        self._require("pixels" in self.tables, "intensities")
        table = self.tables["pixels"]
        order = np.argsort(table["pixel"])

        def rows_of(pixels: np.ndarray) -> np.ndarray:
            return order[np.searchsorted(table["pixel"], pixels, sorter=order)]

        heights = np.asarray(table["height"])[rows_of(self.footprints.pixels)]
        points = split_at_saddles(self.footprints, heights, LEAST_DIP)
        parents = self.footprints.owner[points.offsets[:-1]]
        table = table[rows_of(points.pixels)]
        table["id"] = points.owner + 1
        blank = Frame(np.broadcast_to(np.float32(0), self.grid.shape), self.grid)
        values = {name: np.asarray(table[name]) for name in PIXEL_VALUES}
        columns = measure_bright_points(blank, points, values, self.meta["resolution_km"])
        columns["flags"] |= self.flags[parents] & ~int(Flag.FRAME_EDGE | Flag.NEAR_LIMB)
        columns["chain"] = self.columns.get("chain", self.id)[parents]
        observed = self.replace(footprints=points, columns=columns, tables={"pixels": table}, time=self.grid.time)
        return observed if self.time == self.grid.time else observed.rotate_to(self.time)

    def _require(self, present: bool, what: str) -> None:
        if not present:
            version = self.meta.get("version")
            raise ValueError(f"This catalogue, from version {version}, holds no {what}. Run detect_mbps on its image.")

    def _notes(self) -> list[str]:
        return super()._notes() + [FRAME_NOTES[name] for name in self.meta.get("flags", ())]

    def _painter(self) -> Any:
        from sunpy_features.plotting.bright_points import draw_bright_points

        return draw_bright_points
