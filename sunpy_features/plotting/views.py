"""Pictures of the Sun with north up, whatever an image's own roll and projection."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.visualization.wcsaxes import WCSAxes
from astropy.wcs import WCS
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy import ndimage
from sunpy.map import Map, make_fitswcs_header

from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import block_means

__all__ = ["SkyView", "SurfaceView", "View", "whole_view"]

# Along a picture's longer side. Three to each of the image's pixels make smooth contours.
_SAMPLES_A_PIXEL, _SAMPLE_LIMITS, _PROBE_SAMPLES = 3, (300, 900), 16
_ARCSEC = 3600
_GRID_STYLE = {"color": "0.25", "lw": 0.6, "alpha": 0.7, "linestyle": ":"}
_GRID_STEPS = np.array([1, 2, 5, 10, 15, 30])  # degrees


class View(ABC):
    """
    A rectangle of plot coordinates, and how it lies on an image.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
    center, half : `numpy.ndarray`
        The rectangle's middle, and half its width and height.
    """

    #: The coordinate frame and the unit of the plot coordinates.
    frame: str
    unit: u.UnitBase
    #: How much longer a unit of y is on the page than one of x.
    aspect = 1.0

    def __init__(self, grid: Grid, center: np.ndarray, half: np.ndarray) -> None:
        self.grid, self.center, self.half = grid, center, half
        (left, bottom), (right, top) = center - half, center + half
        self.extent = left, right, bottom, top

    @abstractmethod
    def to_plot(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The plot coordinates of unit ``vectors``."""

    @abstractmethod
    def _to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The image's pixel positions at plot coordinates; NaN where it can't see."""

    @abstractmethod
    def _label(self, ax: Any) -> None:
        """Label the axes, and draw the heliographic grid."""

    @property
    def wcs(self) -> WCS:
        """The WCS whose pixels are the plot coordinates, for axes that have a projection."""
        observer, zero = self.grid.observer, 0 * self.unit
        origin = SkyCoord(
            zero, zero, frame=self.frame, obstime=observer.obstime, observer=observer, rsun=self.grid.rsun
        )
        header = make_fitswcs_header((1, 1), origin, scale=[1, 1] * self.unit / u.pix, projection_code="CAR")
        return Map(np.zeros((1, 1)), header).wcs

    @property
    def page_shape(self) -> float:
        """The picture's height over its width."""
        return float(self.aspect * self.half[1] / self.half[0])

    @cached_property
    def _positions(self) -> np.ndarray:
        """The image's row and column at each of the picture's samples; NaN where it can't see."""
        few = self._lattice(_PROBE_SAMPLES)
        steps = np.hypot(*np.diff(few, axis=2))
        pixels_across = _PROBE_SAMPLES * np.max(steps, where=np.isfinite(steps), initial=0)
        return self._lattice(np.clip(_SAMPLES_A_PIXEL * pixels_across, *_SAMPLE_LIMITS))

    def _lattice(self, samples: float) -> np.ndarray:
        counts = np.maximum(np.rint(samples * self.half / self.half.max()), 2)
        x, y = (
            middle + half * (2 * (np.arange(count) + 0.5) / count - 1)
            for middle, half, count in zip(self.center, self.half, counts, strict=True)
        )
        return np.array(self._to_pixels(*np.meshgrid(x, y))[::-1])

    def sample(self, image: np.ndarray) -> np.ndarray:
        """The disc in an ``image`` on the grid, as the picture shows it. A finer one is averaged, to keep its pores."""
        positions = self._positions
        seen = positions[:, np.isfinite(positions).all(axis=0)]
        if seen.size == 0:
            return np.full(positions.shape[1:], np.nan)
        steps = np.hypot(*np.diff(positions[:, ::16], axis=2))
        factor = int(np.clip(np.median(np.nan_to_num(steps)), 1, min(image.shape)))
        # Only the part in view is read, so that a close-up costs the same on a disc of any size.
        low = np.clip(seen.min(axis=1) - 2 * factor, 0, np.subtract(image.shape, factor)).astype(int)
        high = np.maximum(seen.max(axis=1) + 3 * factor, low + factor).astype(int)
        window = tuple(map(slice, low, high, strict=True))
        part = np.where(self.grid.mu_image(*window) > 0, np.asarray(image[window], dtype=np.float32), np.nan)
        places = np.nan_to_num((positions - low[:, None, None] + 0.5) / factor - 0.5, nan=-1)
        return ndimage.map_coordinates(block_means(part, factor), places, order=1, cval=np.nan)

    def show(self, ax: Any, image: np.ndarray, **style: Any) -> Any:
        """Draw the disc in an ``image`` on ``ax``, with its coordinates. ``style`` goes to ``imshow``."""
        if isinstance(ax, WCSAxes):
            ax.reset_wcs(self.wcs)
        picture = ax.imshow(self.sample(image), origin="lower", extent=self.extent, aspect=self.aspect, **style)
        ax.set_autoscale_on(False)
        self._label(ax)
        return picture


class SkyView(View):
    """The disc as the observer saw it, in helioprojective arcseconds."""

    frame, unit = "helioprojective", u.arcsec

    def to_plot(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The plot coordinates of unit ``vectors``."""
        return _sky_at(self.grid, *self.grid.to_pixels(vectors))

    def _to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.grid.projection.world_to_pixel_values(x / _ARCSEC, y / _ARCSEC)

    def _label(self, ax: Any) -> None:
        ax.set(xlabel="Solar X [arcsec]", ylabel="Solar Y [arcsec]")
        radius = np.degrees(1 / np.linalg.norm(self.grid.observer_vector)) * _ARCSEC
        step = _GRID_STEPS[np.argmin(np.abs(_GRID_STEPS - 16 * self.half.max() / radius))]
        lon, lat = np.meshgrid(np.arange(-180, 180, step), np.linspace(-90, 90, 181), indexing="ij")
        meridians = sphere.to_vectors(lon, lat)
        lat, lon = np.meshgrid(np.arange(-90, 90, step), np.linspace(-180, 180, 361), indexing="ij")
        for lines in (meridians, sphere.to_vectors(lon, lat)):
            x, y = self.to_plot(lines)
            ax.plot(np.where(lines @ self.grid.observer_vector > 1, x, np.nan).T, y.T, **_GRID_STYLE)
        ax.annotate(
            f"Stonyhurst grid of {step}°",
            (0, 0),
            xycoords="axes fraction",
            xytext=(3, 3),
            textcoords="offset points",
            fontsize="x-small",
            color="white",
        )


class SurfaceView(View):
    """A piece of the surface without foreshortening, in Stonyhurst longitude and latitude."""

    frame, unit = "heliographic_stonyhurst", u.deg

    def __init__(self, grid: Grid, center: np.ndarray, half: np.ndarray) -> None:
        super().__init__(grid, center, half)
        self.aspect = 1 / np.cos(np.radians(center[1]))

    @classmethod
    def around(cls, grid: Grid, vectors: np.ndarray) -> SurfaceView:
        """The view that just holds some unit ``vectors``, of an image on ``grid``."""
        lon, lat = sphere.to_lonlat(vectors)
        middle = sphere.to_lonlat(vectors.sum(axis=0))[0]
        places = np.stack([middle + sphere.wrap_degrees(lon - middle), lat])
        return cls(grid, (places.max(axis=1) + places.min(axis=1)) / 2, np.ptp(places, axis=1) / 2)

    def to_plot(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The plot coordinates of unit ``vectors``."""
        lon, lat = sphere.to_lonlat(vectors)
        return self.center[0] + sphere.wrap_degrees(lon - self.center[0]), lat

    def _to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        vectors = sphere.to_vectors(x, y)
        return self.grid.to_pixels(np.where((vectors @ self.grid.observer_vector > 1)[..., None], vectors, np.nan))

    def _label(self, ax: Any) -> None:
        ax.set(xlabel="Stonyhurst longitude", ylabel="Latitude")
        for axis, signs in ((ax.xaxis, "EW"), (ax.yaxis, "SN")):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(
                FuncFormatter(lambda angle, _, signs=signs: f"{signs[int(angle > 0)]}{abs(angle):g}" if angle else "0")
            )
        ax.grid(**_GRID_STYLE)


def whole_view(grid: Grid) -> View:
    """The view of all of an image on ``grid``: the sky for a disc or a part of one, and the surface for a chart."""
    y, x = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-0.5, size - 0.5, 33) for size in grid.shape)))
    if grid.is_heliographic:
        surface = grid.locate(x, y)
        return SurfaceView.around(grid, surface.vectors[surface.mu > 0])
    radius = 1.02 * np.degrees(np.arcsin(1 / np.linalg.norm(grid.observer_vector))) * _ARCSEC
    places = np.clip(_sky_at(grid, x, y), -radius, radius)
    return SkyView(grid, (places.max(axis=1) + places.min(axis=1)) / 2, np.ptp(places, axis=1) / 2)


def _sky_at(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lon, lat = grid.projection.pixel_to_world_values(x, y)
    return sphere.wrap_degrees(lon) * _ARCSEC, lat * _ARCSEC
