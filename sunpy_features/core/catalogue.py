"""The features found in one image."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from astropy.time import Time
from regions import PixCoord, PolygonPixelRegion, Regions
from sunpy.coordinates import HeliographicCarrington
from sunpy.map import GenericMap
from sunpy.time import parse_time

import sunpy_features.core.masks  # noqa: F401  (a table's time may be masked)
from sunpy_features.core.collection import Collection, as_column, stack_columns
from sunpy_features.core.errors import InputError
from sunpy_features.core.flags import Flag
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.geometry import outline, sphere
from sunpy_features.core.geometry.ephemeris import carrington_offset, earth_position
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.region import Region
from sunpy_features.core.sampling import measure_on
from sunpy_features.inputs.frame import fits_wcs

__all__ = ["Catalogue"]

_NOMINAL_NOTE = "The input had no pointing or no date: sizes are real, but these are not real positions on the Sun."
# Tables, archives and tracks' histories add these columns themselves.
_RESERVED = ("carrington_lon", "file", "magnetogram_file", "magnetogram_gap", "view", "empty_frames", "track", "frame")
# The columns that name a feature's class, in any kind of catalogue.
_CLASS_COLUMNS = ("hale_class", "mcintosh", "shape")


class Catalogue(Collection):
    """
    A sequence of regions whose attributes are columns.

    An integer index gives a region. A slice, a boolean mask or a list of integers gives a catalogue, and ``+`` joins
    such selections again.
    Catalogues are made by the detectors and by `sunpy_features.read`.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
        The geometry of the image.
    footprints : `~sunpy_features.core.footprints.Footprints`
        The pixels of each feature.
    columns : mapping
        One-dimensional arrays and quantities, with at least those of `~sunpy_features.core.measure.base_columns`.
    meta : mapping
        Provenance: the package's version, the method, the weights' hash, and each input's instrument and time.
    image : `numpy.ndarray`, optional
        The pixels that `peek` shows. They are not written to files or pickled.
    layers : mapping, optional
        Further images on the grid that belong to the result.
    tables : mapping, optional
        Tables of the features' parts. Their ``id`` column names the feature.
    time : `~astropy.time.Time`, optional
        The time that the features have been rotated to. By default, the image's.
    """

    item_class: ClassVar[type[Region]] = Region
    shown: ClassVar[dict[str, str]] = {"id": "d", "lon": ".2f", "lat": ".2f", "area": ".0f", "flags": "s"}

    def __init__(
        self,
        grid: Grid,
        footprints: Footprints,
        columns: Mapping[str, Any],
        meta: Mapping[str, Any],
        image: np.ndarray | None = None,
        *,
        layers: Mapping[str, np.ndarray] | None = None,
        tables: Mapping[str, QTable] | None = None,
        time: Time | None = None,
    ) -> None:
        self.grid = grid
        self.footprints = footprints
        self.columns = dict(columns)
        self.meta = dict(meta)
        self.image = image
        self.layers = dict(layers or {})
        self.tables = dict(tables or {})
        self.time = grid.time if time is None else time

    def _fields(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("grid", "footprints", "columns", "meta", "layers", "tables", "time")
        }

    def replace(self, **changes: Any) -> Self:
        """A catalogue like this one, with some of its parameters changed."""
        fields: dict[str, Any] = self._fields() | {"image": self.image} | changes
        return type(self)(**fields)

    def __getstate__(self) -> dict[str, Any]:
        return self._fields() | {"image": None}

    def _select(self, index: np.ndarray, columns: dict[str, Any]) -> Self:
        tables = {name: table[np.isin(table["id"], columns["id"])] for name, table in self.tables.items()}
        return self.replace(footprints=self.footprints.take(index), columns=columns, tables=tables)

    def __add__(self, other: Self) -> Self:
        """The features of two selections from one catalogue. One that is in both counts once."""
        if not isinstance(other, Catalogue):
            return NotImplemented
        shared = np.intersect1d(self.id, other.id)
        if not (self._origin() == other._origin() and self.by_id(shared).footprints == other.by_id(shared).footprints):
            raise InputError(
                "Only selections from one catalogue add up to a catalogue. "
                "To join several frames or runs in one table, use sunpy_features.io.concatenate."
            )
        new = other[~np.isin(other.id, shared)]
        tables = {
            name: QTable(stack_columns([table.columns, new.tables[name].columns]))
            for name, table in self.tables.items()
        }
        joined = self.replace(
            footprints=self.footprints + new.footprints,
            columns=stack_columns([self.columns, new.columns]),
            tables=tables,
        )
        return joined._naming_added(new._added)

    def _origin(self) -> tuple[Any, ...]:
        """What all selections from one catalogue have in common."""
        meta = {key: repr(value) for key, value in self.meta.items() if key not in ("added_columns", "inputs")}
        return type(self), self.grid, self.time.utc.isot, meta, set(self.tables)

    @property
    def _added(self) -> list[str]:
        return [name for name in self.meta.get("added_columns", []) if name in self.columns]

    def _naming_added(self, names: list[str]) -> Self:
        added = list(dict.fromkeys(self._added + names))
        return self.replace(meta=self.meta | {"added_columns": added}) if added else self

    def with_columns(self, **columns: Any) -> Self:
        """
        Make a catalogue with further columns, which survive slicing, tracking and saving.

        Parameters
        ----------
        **columns : array-like, `~astropy.units.Quantity` or `~astropy.time.Time`
            A value for each feature, or one for all. A column that you added before is replaced.

        Raises
        ------
        `~sunpy_features.InputError`
            If a name is one of the catalogue's own, or a column has the wrong length.
        """
        new = {name: as_column(name, values, len(self)) for name, values in columns.items()}
        if "id" in new and np.array_equal(new["id"], self.id):  # as in the table from `measure`
            del new["id"]
        taken = {*dir(self), *dir(self.item_class), *_RESERVED} - set(self._added)
        if clash := [name for name in new if name in taken or name.startswith("_")]:
            raise InputError(f"{type(self).__name__} has its own use for the name {clash[0]!r}. Choose another.")
        return self.replace(columns=self.columns | new)._naming_added(list(new))

    def measure(self, image: Any) -> QTable:
        """
        Measure each feature on another image, such as a magnetogram.

        The features' own pixels are carried to the image through both WCSs, and by differential rotation to its time.

        Parameters
        ----------
        image : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or array
            Any observable, on any grid. An array or a Quantity must be on the pixels that the features were found on.

        Returns
        -------
        `~astropy.table.QTable`
            A row for each feature, with its ``id`` and:

            * ``mean``, weighted by area, in the image's unit;
            * ``peak``, the value farthest from zero, with its sign;
            * ``total`` and ``unsigned_total``, the integrals over the true surface area. For a field they are in Mx,
              with no correction from the line of sight to the vertical;
            * ``coverage``, the share of the feature's area that has data in the image. The other columns describe
              that part, and are NaN if there is none.
        """
        return QTable({"id": self.id, **measure_on(self.grid, self.footprints, image)})

    @cached_property
    def center(self) -> SkyCoord:
        """The centres, in `~sunpy.coordinates.frames.HeliographicStonyhurst`."""
        return outline.surface_coordinates(self._center_vectors, self.time, self.grid.rsun)

    @property
    def _center_vectors(self) -> np.ndarray:
        return sphere.vectors_of(self.columns)

    @cached_property
    def carrington(self) -> SkyCoord:
        """The centres, in `~sunpy.coordinates.frames.HeliographicCarrington`."""
        observer = self.grid.observer if self.time == self.grid.time else "earth"
        return self.center.transform_to(
            HeliographicCarrington(obstime=self.time, observer=observer, rsun=self.grid.rsun)
        )

    def _carrington_lon(self) -> u.Quantity:
        """The longitudes of `carrington`, without a coordinate transform, which costs more than the whole table."""
        if self.time == self.grid.time:
            distance = np.linalg.norm(self.grid.observer_vector) * self.grid.rsun.to_value(u.m)
        else:
            distance = earth_position(self.time).distance
        return (self.lon.to_value(u.deg) + carrington_offset(self.time, float(distance))) % 360 * u.deg

    @property
    def segmentation(self) -> GenericMap:
        """A Map on the input's own grid and WCS, with ``i + 1`` on the pixels of ``catalogue[i]`` and 0 elsewhere."""
        return self._label_map(self.footprints.to_labels(), len(self))

    def _label_map(self, data: np.ndarray, count: int) -> GenericMap:
        """A Map on the input's grid of labels up to ``count``."""
        from sunpy_features.plotting.style import label_style

        labels = self.grid.to_map(data, plot_settings=label_style(count))
        labels.meta["btype"] = "mask"
        return labels

    def by_label(self, label: Any) -> Any:
        """
        Look features up by their label in this catalogue's `segmentation`.

        A selection labels its own features from 1. For a label from before the selection, use `by_id`.

        Parameters
        ----------
        label : `int` or list of `int`
            One gives a region, and several a catalogue in that order.
        """
        rows = np.asarray(label, dtype=int) - 1
        if np.any((rows < 0) | (rows >= len(self))):
            raise KeyError(f"The labels run from 1 to {len(self)}, and 0 is the background. {label} is outside them.")
        return self[int(rows) if rows.ndim == 0 else rows]

    def flagged(self, *flags: Any) -> np.ndarray:
        """A boolean mask of the features that have any of ``flags``, or any flag at all if none is named."""
        wanted = [Flag(each) for each in flags or Flag]
        return self.flags & np.bitwise_or.reduce(wanted) != 0

    def _trace(self) -> list[np.ndarray]:
        """The outline of each feature's pixels, as rows of ``(x, y)``."""
        return outline.trace_pixels(self.footprints)

    @cached_property
    def _outlines(self) -> tuple[np.ndarray, np.ndarray]:
        """All the vertices as unit vectors, from one transform, and the offsets that divide them."""
        rings = self._trace()
        vectors = self.grid.locate(*np.concatenate([np.empty((0, 2)), *rings]).T).vectors
        return sphere.differential_rotation(vectors, self.grid.time, self.time), np.cumsum([0, *map(len, rings)])

    @cached_property
    def _vertices(self) -> SkyCoord:
        return outline.surface_coordinates(self._outlines[0], self.time, self.grid.rsun)

    def _vertices_of(self, index: int) -> SkyCoord:
        return self._vertices[slice(*self._outlines[1][index : index + 2])]

    def _pixel_outlines(self, target: Any) -> list[np.ndarray | None]:
        """Each outline on a map or WCS, or `None` for one on the far side."""
        wcs = self.grid.wcs if target is None else fits_wcs(target)
        return outline.project(*self._outlines, self.time, self.grid.rsun, wcs)

    def to_pixel(self, wcs: Any = None) -> Regions:
        """
        Find all the outlines on a map, in one transform.

        Parameters
        ----------
        wcs : `~astropy.wcs.WCS` or `~sunpy.map.GenericMap`, optional
            By default, the map that the features were found on.

        Returns
        -------
        `regions.Regions`
            Pixel polygons whose ``meta["text"]`` is the feature's ``id``, and whose ``meta["tag"]`` lists its classes.
            Those on the far side are left out.
        """
        rings = {index: ring for index, ring in enumerate(self._pixel_outlines(wcs)) if ring is not None}
        return Regions([PolygonPixelRegion(PixCoord(*ring.T), self._region_meta(i)) for i, ring in rings.items()])

    def _region_meta(self, index: int) -> dict[str, Any]:
        """What a region file says of a feature."""
        classes = [str(self.columns[name][index]) for name in _CLASS_COLUMNS if name in self.columns]
        meta = {"text": str(self.id[index]), "tag": [name for name in classes if name]}
        return {key: value for key, value in meta.items() if value}

    def contains(self, coord: SkyCoord) -> np.ndarray:
        """
        Test which features hold which points.

        Parameters
        ----------
        coord : `~astropy.coordinates.SkyCoord`
            Points in any solar frame. Those of another time are rotated to the catalogue's, and count as outside if
            that is over 60 days away.

        Returns
        -------
        `numpy.ndarray`
            Booleans of shape ``(len(catalogue), *coord.shape)``.
        """
        return self._test_points(outline.encloses, coord)

    def _test_points(self, test: Callable[[np.ndarray, np.ndarray], np.ndarray], coord: SkyCoord) -> np.ndarray:
        """Apply ``test`` to each outline and the points, both as unit vectors at the catalogue's time."""
        points = sphere.differential_rotation(sphere.coordinate_vectors(coord), coord.obstime, self.time)
        vertices, offsets = self._outlines
        passed = np.array([test(vertices[start:stop], points) for start, stop in pairwise(offsets)], dtype=bool)
        return passed.reshape(len(self), *coord.shape) & outline.within_reach(self.time, coord.obstime)

    def rotate_to(self, time: Any) -> Self:
        """
        Move the centres and outlines by differential rotation. The other measurements stay as they were observed.

        Parameters
        ----------
        time : time-like
            Anything that `sunpy.time.parse_time` reads.
        """
        time = parse_time(time)

        def moved(columns: Any) -> Any:
            columns = columns.copy()
            if "lon" in columns.keys():  # noqa: SIM118, as a table's `in` looks at rows
                vectors = sphere.vectors_of(columns)
                columns["lon"] = sphere.to_lonlat(sphere.differential_rotation(vectors, self.time, time))[0] * u.deg
            return columns

        tables = {name: moved(table) for name, table in self.tables.items()}
        return self.replace(columns=moved(self.columns), tables=tables, time=time)

    def to_table(self) -> QTable:
        """
        Every column, with units.

        Returns
        -------
        `~astropy.table.QTable`
            Its ``time`` is masked if the input had no date. ``lon`` and ``lat`` are Stonyhurst, and ``flags`` are given
            by name. ``meta["frames"]`` and ``meta["row_counts"]`` list the frame and its number of rows, so that
            stacked tables know of their empty frames.
        """
        time = Time(self.time.utc, format="isot", precision=3)
        columns = {"time": np.broadcast_to(time, (len(self),)).copy()}
        for name, column in self.columns.items():
            columns[name] = _flag_names(column) if name == "flags" else column
            if name == "lat":
                columns["carrington_lon"] = self._carrington_lon()
        meta = {"time": time.isot, "frames": [time.isot], "row_counts": [len(self)]}
        if not self.grid.dated:
            columns["time"][:] = np.ma.masked
            meta = {"time": None, "frames": [], "row_counts": []}
        return QTable(columns, meta=self.meta | meta)

    def _labels(self) -> list[str] | None:
        """The text to draw beside each outline."""
        return None

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """
        Draw the outlines.

        Parameters
        ----------
        ax : `~matplotlib.axes.Axes`, optional
            The axes of any map, by default the current ones. Axes without a WCS are taken as the input's pixels.
        **style
            Passed to `~matplotlib.collections.PolyCollection`.

        Returns
        -------
        `~matplotlib.collections.PolyCollection`
        """
        from sunpy_features.plotting.catalogue import draw_outlines

        return draw_outlines(self, ax, **style)

    def _painter(self) -> Callable[..., Any]:
        """The function that draws this kind of catalogue."""
        from sunpy_features.plotting.catalogue import draw_catalogue

        return draw_catalogue

    def figure(self, **options: Any) -> Any:
        """The `~matplotlib.figure.Figure` that `peek` shows with ``options``, made without pyplot, for ``savefig``."""
        return self._painter()(self, **options)

    def peek(self, **options: Any) -> None:
        """
        Show the features on the input image, or on the segmentation if the catalogue was read from a file.

        Parameters
        ----------
        **options
            ``size``, the width in inches; ``zoom``, the magnification; and ``axes`` to draw on.
        """
        self._painter()(self, on_screen=True, **options)

    def _heading(self) -> str:
        """Such as ``1 sunspot group, HMI, 2017-09-06 12:00:00 (rules)``."""
        when = self.time.utc.iso[:19] if self.grid.dated else ""
        facts = filter(None, [self._counted(), self.grid.instrument, when])
        return f"{', '.join(facts)} ({self.meta.get('method')})"

    def _formats(self) -> dict[str, str]:
        formats = super()._formats()
        for name in self._added:
            column = self.columns[name]
            formats[name] = ".4g" if isinstance(column, np.ndarray) and column.dtype.kind == "f" else ""
        return formats

    def _summary(self) -> QTable:
        table = super()._summary()
        table["flags"] = _flag_names(self.flags)
        return table

    def _notes(self) -> list[str]:
        return [self._heading(), _NOMINAL_NOTE] if self.grid.nominal else [self._heading()]


def _flag_names(flags: np.ndarray) -> np.ndarray:
    values, inverse = np.unique(flags, return_inverse=True)
    return np.array([str(Flag(int(value))) for value in values], dtype=str)[inverse]
