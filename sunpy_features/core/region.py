"""One feature, as an astropy region on the Sun."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn, Self

import astropy.units as u
import numpy as np
import regions
from astropy.coordinates import SkyCoord
from astropy.table import Row, Table
from regions import PixCoord, PolygonPixelRegion, PolygonSkyRegion, RegionMeta, RegionVisual
from regions.core.registry import RegionsRegistry
from sunpy.map import GenericMap

from sunpy_features.core.collection import Collection, Item
from sunpy_features.core.errors import InputError
from sunpy_features.core.flags import Flag
from sunpy_features.core.geometry import outline, sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.inputs.frame import grid_of

__all__ = ["Region"]

_ON_THE_EDGE = 1e-7  # in solar radii: 70 m, well above the rounding of a coordinate transform and below any pixel
_NO_CRTF = "CRTF has no solar frames, and regions writes its pixels as degrees. Use format='ds9' or format='fits'."


class Region(Item, PolygonSkyRegion):
    """
    A feature's outline in Stonyhurst coordinates, with its catalogue's columns as attributes.

    Regions come from indexing a catalogue. A region is a piece of the solar surface: set against a map or a
    coordinate of another time, it follows the Sun's differential rotation to that time.
    """

    def __init__(self, catalogue: Collection, index: int) -> None:
        super().__init__(catalogue, index)
        self.meta = RegionMeta()
        self.visual = RegionVisual()

    @cached_property
    def _alone(self) -> Any:
        """A catalogue of this feature only, so that the two types share their logic."""
        return self._collection[self._index : self._index + 1]

    def __eq__(self, other: object) -> bool:
        # regions would compare the vertices in ICRS, to a tolerance that is larger than a bright point.
        return (
            isinstance(other, Region)
            and self._alone.replace(layers={}) == other._alone.replace(layers={})
            and (self.meta, self.visual, self._in_carrington) == (other.meta, other.visual, other._in_carrington)
        )

    @property
    def _in_carrington(self) -> bool:
        """Whether it came from `to_carrington`. Vertices that have not been computed yet are Stonyhurst."""
        return "vertices" in self.__dict__ and self.vertices.frame.name == "heliographic_carrington"

    @cached_property
    def vertices(self) -> SkyCoord:
        """The outline, in `~sunpy.coordinates.frames.HeliographicStonyhurst`."""
        return self._collection._vertices_of(self._index)

    @property
    def center(self) -> SkyCoord:
        """The centre, in `~sunpy.coordinates.frames.HeliographicStonyhurst`."""
        return self._collection.center[self._index]

    @property
    def carrington(self) -> SkyCoord:
        """The centre, in `~sunpy.coordinates.frames.HeliographicCarrington`."""
        return self._collection.carrington[self._index]

    @property
    def flags(self) -> Flag:
        """The reasons to doubt this feature's measurements."""
        return Flag(int(self._collection.flags[self._index]))

    def copy(self, **changes: Any) -> PolygonSkyRegion:
        """
        Copy the region.

        Parameters
        ----------
        **changes
            A new ``meta``, ``visual`` or ``vertices``. New vertices no longer match the measurements, so they give a
            plain polygon.
        """
        fields = {"meta": self.meta.copy(), "visual": self.visual.copy()}
        if unknown := changes.keys() - {"vertices", *fields}:
            raise InputError(f"Can't change {', '.join(sorted(unknown))}. Give meta, visual or vertices.")
        fields |= changes
        if "vertices" in changes:
            return PolygonSkyRegion(**fields)
        twin = copy.copy(self)
        twin.meta, twin.visual = fields["meta"], fields["visual"]
        return twin

    def to_carrington(self) -> Self:
        """The same region, with its ``vertices`` in `~sunpy.coordinates.frames.HeliographicCarrington`."""
        twin = self.copy()
        twin.vertices = self.vertices.transform_to(self.carrington.frame)
        return twin

    def rotate_to(self, time: Any) -> Self:
        """
        Move the region by differential rotation.

        Parameters
        ----------
        time : time-like
            Anything that `sunpy.time.parse_time` reads.
        """
        moved = self._alone.rotate_to(time)[0].copy(meta=self.meta.copy(), visual=self.visual.copy())
        return moved.to_carrington() if self._in_carrington else moved

    def measure(self, image: Any) -> Row:
        """Measure the feature on another ``image``; see `sunpy_features.core.Catalogue.measure`."""
        return self._alone.measure(image)[0]

    def contains(self, skycoord: SkyCoord, wcs: Any = None) -> np.ndarray:
        """
        Test whether points on the Sun lie inside the outline.

        Parameters
        ----------
        skycoord : `~astropy.coordinates.SkyCoord`
            Points in any solar frame, at any time. Those off the limb or on the far side are outside.
        wcs : optional
            Not needed; other sky regions take one.

        Returns
        -------
        `bool` or `numpy.ndarray`
        """
        return self._alone.contains(skycoord)[0]

    def covers(self, skycoord: SkyCoord, wcs: Any = None) -> np.ndarray:
        """Like `contains`, with the same ``skycoord`` and ``wcs``, but points on the outline itself count too."""
        return self._alone._test_points(_covers, skycoord)[0]

    def to_spherical_sky(self, **options: Any) -> NoReturn:
        """Refused: the spherical polygons of ``regions`` must be convex, and know nothing of the Sun."""
        raise InputError(
            "to_spherical_sky would give a convex polygon that takes no account of the Sun's surface or rotation. "
            "This region is on the sphere already: use its own contains and vertices."
        )

    def to_pixel(self, wcs: Any = None) -> PolygonPixelRegion:
        """
        Find the outline on a map. Any part behind the limb is drawn along the limb.

        Parameters
        ----------
        wcs : `~astropy.wcs.WCS` or `~sunpy.map.GenericMap`, optional
            By default, the map that the feature was found on.

        Raises
        ------
        `~sunpy_features.InputError`
            If the whole region is on the far side.
        """
        (vertices,) = self._alone._pixel_outlines(wcs)
        if vertices is None:
            raise InputError("The region is on the far side of the Sun in that map. Choose a map that shows it.")
        return PolygonPixelRegion(PixCoord(*vertices.T), meta=self.meta.copy(), visual=self.visual.copy())

    def cutout(self, smap: Any, *, margin: u.Quantity = 0 * u.Mm) -> Any:
        """
        Cut the region's bounding box out of an image.

        Parameters
        ----------
        smap : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or array
            Any image that shows the region. An array must lie on the grid that the region was found on.
        margin : `~astropy.units.Quantity`, optional
            Extra room on each side: in heliographic degrees or as a length, both as at disc centre; in arcseconds or
            arcminutes on the sky; or in pixels.
        """
        grid = self._collection.grid if isinstance(smap, np.ndarray) else grid_of(smap)
        if isinstance(smap, np.ndarray):
            grid.check_array(smap)
        room = _in_pixels(margin, grid)
        vertices = np.stack(self.to_pixel(grid.wcs).vertices.xy[::-1], axis=-1)
        low = np.maximum(np.floor(vertices.min(axis=0) - room + 0.5), 0).astype(int)
        high = np.minimum(np.floor(vertices.max(axis=0) + room + 0.5), np.array(grid.shape) - 1).astype(int)
        if np.any(high < low):
            raise InputError("The region is outside that map's field of view. Choose a map that shows it.")
        if isinstance(smap, GenericMap):
            return smap.submap(low[::-1] * u.pix, top_right=high[::-1] * u.pix)
        return smap[low[0] : high[0] + 1, low[1] : high[1] + 1]

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the outline on ``ax`` in a ``style``; see `sunpy_features.core.catalogue.Catalogue.plot`."""
        return self._alone.plot(ax, **style)

    @classmethod
    def get_formats(cls) -> Table:
        """The formats that `serialize` and `write` take; see `regions.Region.get_formats`."""
        formats = regions.Region.get_formats()
        return formats[formats["Format"] != "crtf"]

    def serialize(self, format: str | None = None, **kwargs: Any) -> Any:
        """
        Serialize the outline in the pixels of its own map, as region files have no solar frames.

        Parameters
        ----------
        format : {"ds9", "fits"}
            DS9 also holds the feature's ``id`` as its text, and its classes as tags.
        **kwargs
            Passed to `regions.Region.serialize`.
        """
        return self._for_file(format).serialize(format, **kwargs)

    def write(self, filename: Any, format: str | None = None, overwrite: bool = False, **kwargs: Any) -> None:
        """
        Write what `serialize` gives.

        Parameters
        ----------
        filename : path-like
        format : {"ds9", "fits"}, optional
            By default, the one that the file's ending names.
        overwrite : `bool`, optional
            Whether to replace a file that exists.
        **kwargs
            Passed to `regions.Region.write`.
        """
        path = Path(filename).expanduser()
        self._for_file(format or path.suffix[1:].lower()).write(str(path), format, overwrite, **kwargs)

    def _for_file(self, format: str | None) -> PolygonPixelRegion:
        if format == "crtf":
            raise InputError(_NO_CRTF)
        polygon = self.to_pixel()
        polygon.meta = self._collection._region_meta(self._index) | dict(self.meta)
        return polygon


def _write_listed(writer: Callable[..., Any], format: str, items: list[Any], *args: Any, **kwargs: Any) -> Any:
    """Call one of the writers of `regions.Regions`, with our regions as each would write itself."""
    grids = [item._collection.grid for item in items if isinstance(item, Region)]
    if any(grid != grids[0] for grid in grids):
        raise InputError(
            "A region file holds the pixels of one map, and these regions are from several. "
            "Put them on one first: Regions([region.to_pixel(smap) for region in regions])."
        )
    return writer([item._for_file(format) if isinstance(item, Region) else item for item in items], *args, **kwargs)


# The writers for a list never call its items' own, and would skip a solar polygon or take its degrees for J2000's.
RegionsRegistry.registry |= {
    (kind, method, format): partial(_write_listed, writer, format)
    for (kind, method, format), writer in RegionsRegistry.registry.items()
    if kind is regions.Regions and method in ("serialize", "write")
}


def _in_pixels(margin: Any, grid: Grid) -> np.ndarray:
    """A margin as a number of rows and of columns."""
    unit = getattr(margin, "unit", u.one)
    if not unit.is_equivalent((u.pix, u.km, u.deg)) or margin.value < 0:
        raise InputError(f"margin={margin} must be positive, and have a unit: degrees, Mm, arcseconds or pixels.")
    if unit == u.pix:
        return np.full(2, margin.value)
    if unit in (u.arcsec, u.arcmin):
        margin = margin.to_value(u.rad) * (grid.observer.radius - grid.rsun)
    elif unit.is_equivalent(u.deg):
        margin = margin.to_value(u.rad) * grid.rsun
    return margin.to_value(u.km) / np.array(grid.km_per_pixel)


def _covers(ring: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each point is inside a polygon on the sphere or on one of its edges. Both are unit vectors."""
    covered = outline.encloses(ring, points)
    for start, end in zip(ring, np.roll(ring, 1, axis=0), strict=True):
        edge = end - start
        along = np.clip((points - start) @ edge / max(edge @ edge, _ON_THE_EDGE**2), 0, 1)
        nearest = sphere.normalise(start + along[..., None] * edge)
        covered = covered | (np.linalg.norm(points - nearest, axis=-1) < _ON_THE_EDGE)
    return covered
