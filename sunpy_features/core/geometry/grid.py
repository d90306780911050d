"""Where the pixels of an image lie on the Sun."""

import copy
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.time import Time
from astropy.wcs import WCS
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from sunpy.map.sources import HMIMap

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.ephemeris import carrington_offset

__all__ = ["AXIS_KEYS", "Grid", "Surface", "assumptions", "observer_keywords"]

#: The keywords that turn pixels into coordinates.
AXIS_KEYS = re.compile(
    r"(ctype|cunit|cdelt|crpix|crval|crota|cname)\d?|(pc|cd|pv|ps)\d_\d+|l(on|at)pole|wcsaxes|[ab]p?_(order|\d_\d)"
)
_SOLAR_AXES = ("HPLN", "HPLT"), ("CRLN", "CRLT"), ("HGLN", "HGLT")
_KNOTS = 33  # along each side of the spline for mu: enough for 1e-5 across a full disc
_DERIVATIVE_STEP = 0.01  # pixels


class Surface(NamedTuple):
    """Pixel positions, placed on the Sun."""

    #: Stonyhurst unit vectors. A position off the disc is given the nearest point of the limb.
    vectors: np.ndarray
    #: The cosine of the angle between the vertical and the line of sight; 0 off the disc and on the far side.
    mu: np.ndarray


class Grid:
    """
    The geometry of an image, from its WCS alone.

    Parameters
    ----------
    header : mapping
        A header that sunpy can make a Map from.
    shape : `tuple` of `int`
        Rows and columns.
    nominal : `bool`
        Whether the pointing or the date is made up, so that only sizes are real.

    Attributes
    ----------
    time : `~astropy.time.Time`
        The time that the coordinates refer to.
    rsun : `~astropy.units.Quantity`
    observer_vector : `numpy.ndarray`
        The observer's Stonyhurst position, in solar radii.
    projection : `astropy.wcs.WCS`
        The part of `wcs` that turns pixels into degrees. It knows no time or observer, and so is quick to make.
    corrections : `dict`
        What was assumed or put right on the way in. It goes into a catalogue's ``meta``.
    """

    def __init__(self, header: Mapping[str, Any], shape: tuple[int, ...], nominal: bool = False) -> None:
        self.header = dict(header)
        self.shape = (int(shape[0]), int(shape[1]))
        self.nominal = nominal
        self.corrections: dict[str, Any] = {"assumed": assumptions(header)} if assumptions(header) else {}
        self._template = template = self.to_map(np.broadcast_to(np.float32(0), self.shape))
        self._axes = tuple(name[:4] for name in template.coordinate_system)
        if self._axes not in _SOLAR_AXES:
            raise InputError(
                f"The axes are {list(template.coordinate_system)}, which are not solar. "
                "Reproject the image to helioprojective or heliographic coordinates."
            )
        self.time = Time(template.reference_date.utc.isot, format="isot")  # to the millisecond, as in its WCS
        self.rsun = u.Quantity(template.rsun_meters, u.km)
        self.instrument = template.instrument or template.observatory
        self.projection = _projection(template)
        self.observer_vector = _observer_metres(template, self.time) / self.rsun.to_value(u.m)
        self._distance = float(np.linalg.norm(self.observer_vector))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.header, self.shape, self.nominal), {"corrections": self.corrections}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grid):
            return False
        return (self.header, self.shape, self.nominal) == (other.header, other.shape, other.nominal)

    @property
    def wcs(self) -> WCS:
        """The whole WCS, as sunpy makes it."""
        return self._template.wcs

    @property
    def observer(self) -> SkyCoord:
        """Where the image was taken from."""
        return self._template.observer_coordinate

    @property
    def dated(self) -> bool:
        """Whether the date, at least, is real."""
        assumed = assumptions(self.header)
        # A nominal grid from release 0.1 lists no assumptions, and never had a date.
        return not self.nominal or (bool(assumed) and "date" not in assumed)

    def moved(self, pixel: ArrayLike, world: ArrayLike, factor: float = 1) -> Grid:
        """
        The grid with another pointing and scale, and the same roll.

        Parameters
        ----------
        pixel, world : array-like
            A position ``(x, y)``, and the longitude and latitude that it is to have, in degrees.
        factor : `float`, optional
            How many times larger the pixels are to be.
        """
        header = {key: value for key, value in self.header.items() if not AXIS_KEYS.fullmatch(key)}
        if header.pop("imtype", None):  # sunpy's classes for GONG would ignore the new scale, so do without them
            header.pop("time-obs", None)
            header |= {"date-obs": self.time.isot, "rsun_ref": float(self.rsun.to_value(u.m))}
            header |= observer_keywords(self.observer)
        old = self.projection.wcs
        unit, per_degree = ("deg", 1) if self.is_heliographic else ("arcsec", 3600)
        for i, (place, angle) in enumerate(zip(np.ravel(pixel), np.ravel(world), strict=True)):
            header |= {f"ctype{i + 1}": old.ctype[i], f"cunit{i + 1}": unit, f"crpix{i + 1}": float(place + 1)}
            header[f"crval{i + 1}"] = float(sphere.wrap_degrees(angle) * per_degree)
            header[f"cdelt{i + 1}"] = float(old.get_cdelt()[i] * per_degree * factor)
            header |= {f"pc{i + 1}_{j + 1}": float(old.get_pc()[i, j]) for j in (0, 1)}
        header.setdefault("rsun_ref", float(self.rsun.to_value(u.m)))
        return Grid(header, self.shape, self.nominal).noting(**self.corrections)

    def rescaled(self, factor: float) -> Grid:
        """The grid with pixels ``factor`` times larger, about the image's centre. The change is recorded."""
        center = (np.array(self.shape[::-1]) - 1) / 2
        grid = self.moved(center, self.projection.pixel_to_world_values(*center), factor)
        return grid.noting(scale_factor=round(float(factor), 4))

    def noting(self, **corrections: Any) -> Grid:
        """The same grid, with more entries in its ``corrections``. Give plain values, as they are saved in files."""
        noted = copy.copy(self)
        noted.corrections = self.corrections | corrections
        return noted

    def assuming(self, name: str) -> Grid:
        """The same grid, with one more thing listed as assumed of its pixels."""
        return self.noting(assumed=[*self.corrections.get("assumed", []), name])

    def __copy__(self) -> Grid:
        twin = object.__new__(Grid)  # the default would build it again, through __reduce__
        twin.__dict__.update(self.__dict__)
        return twin

    @property
    def is_heliographic(self) -> bool:
        """Whether the image is a chart of the surface, such as a CEA cutout, and not a view of the disc."""
        return self._axes[0] != "HPLN"

    @cached_property
    def km_per_pixel(self) -> tuple[float, float]:
        """A pixel's height and width in kilometres, before foreshortening."""
        width, height = np.radians(np.linalg.norm(self.projection.pixel_scale_matrix, axis=0)) * self.rsun.value
        distance = 1 if self.is_heliographic else self._distance - 1
        return float(height * distance), float(width * distance)

    @cached_property
    def degrees_per_pixel(self) -> float:
        """A pixel's mean side in heliographic degrees, before foreshortening."""
        return float(np.degrees(np.sqrt(np.prod(self.km_per_pixel)) / self.rsun.value))

    @cached_property
    def _longitude_origin(self) -> float:
        """The Stonyhurst longitude at which a chart's own is zero."""
        if self._axes[0] == "HGLN":
            return 0.0
        return -carrington_offset(self.time, self._distance * self.rsun.to_value(u.m))

    def to_map(self, data: np.ndarray, **kwargs: Any) -> sunpy.map.GenericMap:
        """Put an array on this grid."""
        return sunpy.map.Map(data, dict(self.header), **kwargs)

    def check_array(self, array: np.ndarray) -> None:
        """Refuse an ``array`` that can't lie on this grid, as one with no WCS is taken to."""
        if array.shape != self.shape:
            raise InputError(
                f"An array has no WCS, so it needs the shape {self.shape} of the features' own image, not "
                f"{array.shape}. Pass a Map or an NDCube."
            )

    def _trace(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors, and a proxy for mu that is smooth across the limb: mu on a chart, and mu² on a disc."""
        lon, lat = self.projection.pixel_to_world_values(*np.broadcast_arrays(x, y))
        if self.is_heliographic:
            vectors = sphere.to_vectors(lon + self._longitude_origin, lat)
            return vectors, np.sum(vectors * self.sight_lines(vectors), axis=-1)
        vectors, offset_squared = sphere.trace_sight_lines(lon, lat, self.observer_vector)
        return vectors, 1 - offset_squared

    def _mu_from_proxy(self, proxy: np.ndarray) -> np.ndarray:
        """Overwrites ``proxy``, as a copy of a whole image would cost more than the arithmetic."""
        np.clip(proxy, 0, 1, out=proxy)
        return proxy if self.is_heliographic else np.sqrt(proxy, out=proxy)

    def locate(self, x: ArrayLike, y: ArrayLike) -> Surface:
        """Place pixel positions on the Sun."""
        vectors, proxy = self._trace(x, y)
        return Surface(vectors, self._mu_from_proxy(np.asarray(proxy))[()])

    def sight_lines(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors from points on the surface toward the observer."""
        return sphere.normalise(self.observer_vector - vectors)

    def to_pixels(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixel positions ``(x, y)`` of points on the surface: the inverse of `locate` on the near side."""
        if self.is_heliographic:
            lon, lat = sphere.to_lonlat(vectors)
            return self.projection.world_to_pixel_values(lon - self._longitude_origin, lat)
        return self.projection.world_to_pixel_values(*sphere.to_lonlat((vectors - self.observer_vector) @ self._view))

    @cached_property
    def _view(self) -> np.ndarray:
        """The observer's axes as columns: toward the Sun, west and north."""
        toward = self.observer_vector / self._distance
        return np.stack([-toward, *sphere.tangent_axes(toward)], axis=-1)

    def pixel_area(self, x: ArrayLike, y: ArrayLike, surface: Surface) -> np.ndarray:
        """
        The true surface area of pixels, in km².

        Parameters
        ----------
        x, y : array-like
        surface : `Surface`
            What `locate` returned for them.
        """
        if self.is_heliographic:
            across = self.locate(np.add(x, _DERIVATIVE_STEP), y).vectors - surface.vectors
            along = self.locate(x, np.add(y, _DERIVATIVE_STEP)).vectors - surface.vectors
            return np.linalg.norm(np.cross(across, along), axis=-1) * (self.rsun.value / _DERIVATIVE_STEP) ** 2
        solid_angle = abs(np.linalg.det(np.radians(self.projection.pixel_scale_matrix)))
        distance = np.linalg.norm(self.observer_vector - surface.vectors, axis=-1) * self.rsun.value
        # A pixel on the limb covers a finite strip, where 1 / mu would diverge.
        least_mu = np.sqrt(np.radians(self.degrees_per_pixel) / 2)
        return solid_angle * distance**2 / np.maximum(surface.mu, least_mu)

    @cached_property
    def _proxy_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Two thin matrices whose product is a bicubic spline through the proxy for mu on a coarse lattice."""
        ys, xs = (np.linspace(-0.5, size - 0.5, _KNOTS) for size in self.shape)
        proxy = np.nan_to_num(self._trace(xs[None, :], ys[:, None])[1])
        left, strength, right = np.linalg.svd(proxy)
        rank = max(1, np.sum(strength > 1e-7 * _KNOTS))  # about 3, as the proxy is nearly a sum of two parabolas
        down = make_interp_spline(ys, (left * strength)[:, :rank])(np.arange(self.shape[0]))
        across = make_interp_spline(xs, right[:rank], axis=1)(np.arange(self.shape[1]))
        return down.astype(np.float32), across.astype(np.float32)

    def mu_image(self, rows: slice | np.ndarray = slice(None), columns: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The mu of every pixel, or of some rows and columns, in float32; 0 off the disc."""
        down, across = self._proxy_factors
        # Not a matrix product: BLAS's threads would go on spinning, and slow the network that runs next.
        return self._mu_from_proxy(np.einsum("yk,kx->yx", down[rows], np.ascontiguousarray(across[:, columns])))


def assumptions(header: Mapping[str, Any]) -> list[str]:
    """What a header didn't say and was given a default for, such as ``"date"``. It travels as the keyword ASSUMED."""
    return [name for name in str(header.get("assumed", "")).split(",") if name]


def observer_keywords(observer: SkyCoord) -> dict[str, float]:
    """The keywords for an observer in Stonyhurst coordinates."""
    place = observer.spherical
    return {
        "hgln_obs": float(sphere.wrap_degrees(place.lon.deg)),
        "hglt_obs": float(place.lat.deg),
        "dsun_obs": float(place.distance.to_value(u.m)),
    }


def _projection(template: sunpy.map.GenericMap) -> WCS:
    if any(key.startswith("pv") for key in template.meta):
        return template.wcs
    wcs, units = WCS(naxis=2), template.spatial_units
    wcs.wcs.ctype, wcs.wcs.cunit = template.coordinate_system, ["deg", "deg"]
    wcs.wcs.crpix = [place.value + 1 for place in template.reference_pixel]
    wcs.wcs.cdelt = [step.to_value(u.deg / u.pix) for step in template.scale]
    wcs.wcs.crval = [units[i].to(u.deg, template.meta.get(f"crval{i + 1}", 0.0)) for i in (0, 1)]
    if not (wcs.wcs.cdelt.all() and np.linalg.det(matrix := template.rotation_matrix)):
        raise InputError("The header gives the pixels no area. Correct its CDELT1 and CDELT2, or its PC or CD matrix.")
    wcs.wcs.pc = matrix
    wcs.wcs.set()
    return wcs


def _observer_metres(template: sunpy.map.GenericMap, time: Time) -> np.ndarray:
    """The observer's Stonyhurst position."""
    meta = template.meta
    # The classes for other instruments may prefer keywords of their own.
    if type(template) in (sunpy.map.GenericMap, HMIMap) and "dsun_obs" in meta:
        distance = meta["dsun_obs"]
        if "hgln_obs" in meta and "hglt_obs" in meta:
            return distance * sphere.to_vectors(meta["hgln_obs"], meta["hglt_obs"])
        if "crln_obs" in meta and "crlt_obs" in meta:
            return distance * sphere.to_vectors(meta["crln_obs"] - carrington_offset(time, distance), meta["crlt_obs"])
    return template.observer_coordinate.cartesian.xyz.to_value(u.m)
