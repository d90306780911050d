"""The result of `~sunpy_features.classify_sunspot_groups` and `~sunpy_features.detect_sunspot_groups`."""

from typing import Any, ClassVar, Self

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from skimage.draw import polygon
from sunpy.map import GenericMap

from sunpy_features.core.catalogue import Catalogue
from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.outline import surface_coordinates
from sunpy_features.core.region import Region
from sunpy_features.sunspots.explain import explain_group
from sunpy_features.sunspots.frame_tables import views_of
from sunpy_features.sunspots.mcintosh import MCINTOSH_CLASSES
from sunpy_features.sunspots.measure.hull import group_outline
from sunpy_features.sunspots.mount_wilson import HaleClass

__all__ = ["PROBABILITY_COLUMNS", "SunspotGroup", "SunspotGroups"]

PROBABILITY_COLUMNS = [f"p_{hale_class.name.lower()}" for hale_class in HaleClass]

_PART_FORMATS = {"lon": ".2f", "lat": ".2f", "polarity": "+d", "field": ".0f", "separation": ".2f"}


class SunspotGroup(Region):
    """One sunspot group. It has every column of `SunspotGroups` as an attribute."""

    @property
    def hale_class(self) -> HaleClass:
        """The Mount Wilson class."""
        return HaleClass(self._collection.hale_class[self._index])

    @property
    def measured_class(self) -> HaleClass:
        """The class that the measured spots give by the definition alone."""
        return HaleClass(self._collection.measured_class[self._index])

    @property
    def probabilities(self) -> dict[HaleClass, float]:
        """The probability of each Mount Wilson class."""
        return dict(zip(HaleClass, self._collection.probabilities[self._index].tolist(), strict=True))

    @property
    def mcintosh_probabilities(self) -> dict[str, float]:
        """The probability of each of the 60 McIntosh classes."""
        return dict(zip(MCINTOSH_CLASSES, self._alone.mcintosh_probabilities[0].tolist(), strict=True))

    @property
    def spots(self) -> QTable:
        """The group's umbrae and pores; see `SunspotGroups.spots`."""
        return self._alone.spots

    @property
    def delta_pairs(self) -> QTable:
        """The group's δ pairs; see `SunspotGroups.delta_pairs`."""
        return self._alone.delta_pairs

    @property
    def inversion_lines(self) -> list[SkyCoord]:
        """The strong polarity inversion lines that make up ``pil_length``: Stonyhurst coordinates for each."""
        return self._coordinates("inversion_lines")

    @property
    def magnetic_footprint(self) -> list[SkyCoord]:
        """The edges of the area whose flux is the group's: closed Stonyhurst lines around its parts and its holes."""
        return self._coordinates("magnetic_footprints")

    def _coordinates(self, table: str) -> list[SkyCoord]:
        groups = self._collection
        return [surface_coordinates(line, groups.time, groups.grid.rsun) for line in groups._lines(table, self.id)]

    def explain(self) -> str:
        """Say why the group has its classes."""
        return explain_group(self, self._collection.meta["method"])

    def figure(self, **options: Any) -> Any:
        """The `~matplotlib.figure.Figure` that `peek` shows, made without pyplot: call its ``savefig``."""
        from sunpy_features.plotting.sunspot_close_up import draw_close_up

        return draw_close_up(self, **options)

    def peek(self, **options: Any) -> None:
        """
        Show why the group has its classes, in a close-up of its spots and its field.

        Parameters
        ----------
        **options
            ``size``, ``zoom`` and ``axes``; see :doc:`/figures`.
        """
        self.figure(on_screen=True, **options)


class SunspotGroups(Catalogue):
    """
    The sunspot groups of one observation, from east to west.

    The columns are listed in :doc:`/sunspots`. Groups found in white light alone have no magnetic ones.

    Parameters
    ----------
    *args, **kwargs
        As for `~sunpy_features.core.Catalogue`.
    field_image : `numpy.ndarray`, optional
        The gauss that `peek` shows beside ``image``. Like that, it is not written to files or pickled.
    """

    item_class = SunspotGroup
    shown: ClassVar[dict[str, str]] = {
        "id": "d",
        "hale_class": "s",
        "mcintosh": "s",
        "lon": ".1f",
        "lat": ".1f",
        "area": ".0f",
        "spot_count": "d",
        "length": ".1f",
        "unsigned_flux": ".1e",
        "flags": "s",
    }
    field_image: np.ndarray | None = None

    def __init__(self, *args: Any, field_image: np.ndarray | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.field_image = None if self.image is None else field_image

    def replace(self, **changes: Any) -> Self:
        """A catalogue like this one, with some of its parameters changed."""
        return super().replace(**{"field_image": self.field_image} | changes)

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of each class: a row for each group, and a column for each `HaleClass` in order."""
        return np.stack([getattr(self, name) for name in PROBABILITY_COLUMNS], axis=-1)

    @property
    def mcintosh_probabilities(self) -> np.ndarray:
        """The same for the 60 McIntosh classes, in the order of the keys of a group's ``mcintosh_probabilities``."""
        table = self._table("mcintosh")
        order = np.argsort(table["id"])
        return np.asarray(table["probabilities"])[order[np.searchsorted(table["id"], self.id, sorter=order)]]

    @property
    def spots(self) -> QTable:
        """
        A row for each umbra or pore.

        The columns are the group's ``id``, ``lon``, ``lat``, ``polarity``, ``field`` (its mean, with the sign that was
        observed, which is not ``polarity`` where that sign is false), ``area`` (with its share of the penumbra),
        ``umbral_area`` (0 for a faint pore) and ``penumbra``, a number common to umbrae that share one.
        """
        return self._rounded("spots")

    @property
    def delta_pairs(self) -> QTable:
        """
        A row for each two umbrae of opposite polarity, in one penumbra and under 2° apart.

        The columns are the group's ``id``, the ``lon`` and ``lat`` of the point where they face each other, the
        ``separation`` of their edges, and their ``positive_area`` and ``negative_area``.
        """
        return self._rounded("delta_pairs")

    @property
    def inversion_lines(self) -> list[list[SkyCoord]]:
        """For each group, its `SunspotGroup.inversion_lines`."""
        return [group.inversion_lines for group in self]

    @property
    def spot_mask(self) -> GenericMap:
        """A Map on the input's own grid and WCS: 2 on the groups' umbrae, 1 on their penumbrae and faint pores."""
        mask = np.zeros(self.grid.shape, dtype=np.uint8)
        mask.ravel()[self.footprints.pixels] = 1
        mask.ravel()[self._table("umbra_pixels")["pixel"]] = 2
        return self._label_map(mask, 2)

    @property
    def magnetic_segmentation(self) -> GenericMap:
        """Like ``segmentation``, but with each group's whole magnetic footprint labelled."""
        labels = np.zeros(self.grid.shape, dtype=np.int32)
        for label, name in enumerate(self.id, 1):
            for edge in self._lines("magnetic_footprints", name):
                x, y = self.grid.to_pixels(sphere.differential_rotation(edge, self.time, self.grid.time))
                labels[polygon(y, x, labels.shape)] ^= label  # a hole's edge undoes the edge around it
        return self._label_map(labels, len(self))

    def to_table(self) -> QTable:
        """Every column, with units. For a cutout, ``meta["views"]`` has the frame's edge, which `match_noaa` needs."""
        table, views = super().to_table(), views_of(self.grid, self.time)
        table.meta["views"] = {table.meta["time"]: views} if views else {}
        return table

    def _table(self, name: str) -> QTable:
        if name not in self.tables:
            raise InputError(
                f"These groups have no {name.replace('_', ' ')}: they were found without a magnetogram, or by "
                "sunpy-features 0.1. Run classify_sunspot_groups on their images."
            )
        return self.tables[name]

    def _rounded(self, name: str) -> QTable:
        table = self._table(name)
        for column in table.colnames:
            table[column].info.format = ".1f" if column.endswith("area") else _PART_FORMATS.get(column)
        return table

    def _lines(self, table: str, group_id: int) -> list[np.ndarray]:
        """One group's lines in a table of vertices, as unit vectors."""
        rows = self._table(table)
        own = rows[rows["id"] == group_id]
        return np.split(sphere.vectors_of(own), np.flatnonzero(np.diff(own["line"])) + 1) if len(own) else []

    def _trace(self) -> list[np.ndarray]:
        x, y = self.footprints.x, self.footprints.y
        rings = (group_outline(self.grid, x[span], y[span]) for span in map(self.footprints.span, range(len(self))))
        return [np.stack(self.grid.to_pixels(ring), axis=-1) for ring in rings]

    def _labels(self) -> list[str]:
        if "hale_class" not in self.columns:
            return self.mcintosh.tolist()
        return [HaleClass(name).symbol for name in self.hale_class]

    def _painter(self) -> Any:
        from sunpy_features.plotting.sunspot_overview import draw_groups

        return draw_groups
