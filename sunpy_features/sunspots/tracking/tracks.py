"""Sunspot groups through time."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sunpy.coordinates import HeliographicStonyhurst

from sunpy_features.core.errors import InputError
from sunpy_features.core.tracks import Track, Tracks
from sunpy_features.sunspots.noaa.files import Paths
from sunpy_features.sunspots.noaa.numbering import number_along_tracks, number_earlier_sightings, regions_for
from sunpy_features.sunspots.noaa.summaries import read_srs
from sunpy_features.sunspots.tracking.links import track_ids
from sunpy_features.sunspots.tracking.sightings import sightings_of

__all__ = ["SunspotTrack", "SunspotTracks"]


class SunspotTrack(Track):
    """One sunspot group through time, with the columns of `SunspotTracks` as attributes."""

    @property
    def path(self) -> SkyCoord:
        """Its centre in each frame of its `history`, in the Stonyhurst coordinates of that frame's time."""
        history = self.history
        rsun = self._collection.catalogues[0].grid.rsun
        return SkyCoord(
            HeliographicStonyhurst(history["lon"], history["lat"], rsun, obstime=history["time"], rsun=rsun)
        )

    def plot(
        self,
        figure: Figure | None = None,
        *,
        summaries: Paths | Table | None = None,
        flares: Paths | Table | None = None,
        size: tuple[float, float] | None = None,
        axes: Sequence[Axes] | None = None,
    ) -> Figure:
        """
        Draw its class, area and unsigned flux against time. Points near the limb are hollow.

        Parameters
        ----------
        figure : `~matplotlib.figure.Figure`, optional
            Where to draw; by default in a new figure.
        summaries : path-like or `~astropy.table.Table`, optional
            NOAA's, to show its classes and areas beside ours.
        flares : path-like or `~astropy.table.Table`, optional
            To show the region's flares. The track needs its number, from ``summaries`` or from the tracker.
        size : `tuple`, optional
            The width and height of a new figure, in inches.
        axes : list of `~matplotlib.axes.Axes`, optional
            Your own, in place of a figure: for the class, the area, the flux (unless from white light) and the flares
            (if given).
        """
        from sunpy_features.plotting.sunspot_tracks import plot_track

        return plot_track(self, figure, summaries, flares, size, axes)


class SunspotTracks(Tracks):
    """
    The result of `track_sunspot_groups`: a sequence of `SunspotTrack` whose attributes are columns.

    Attributes
    ----------
    id, frames : `numpy.ndarray`
        The track's own number, and how many frames it was seen in.
    number : `numpy.ndarray`
        NOAA's number, or 0 if it has none. It is there once summaries have been given; see `with_numbers`.
    start, end : `~astropy.time.Time`
        Its first and last sighting.
    lifetime : `~astropy.units.Quantity`
        The time between them. A group that returns from the far side starts a new track.
    peak_area, peak_class, peak_mcintosh
        Its greatest area, and its classes then.
    class_changes : `numpy.ndarray`
        How often its Mount Wilson class differs from that of the sighting before.
    flickers : `numpy.ndarray`
        How often a class lasts one sighting, between two of another class.
    merges, splits : `numpy.ndarray`
        How many it took part in; see ``events``.
    truncated : `numpy.ndarray`
        Whether its birth or its death was not seen, so that its lifetime is a lower limit: it crosses a limb or a
        cutout's edge, or meets an end of the series or a gap in it of over 50 hours.
    history : `~astropy.table.QTable`
        A row for each sighting, with all the columns of its catalogue, ``steady_class`` and ``steady_mcintosh``.
    """

    item_class = SunspotTrack
    shown: ClassVar[dict[str, str]] = {
        "id": "d",
        "number": "d",
        "start": "",
        "frames": "d",
        "lifetime": ".2f",
        "peak_area": ".0f",
        "peak_class": "",
        "peak_mcintosh": "",
        "truncated": "",
    }

    def with_numbers(self, summaries: Paths | Table) -> Self:
        """
        The same tracks with NOAA's ``number``, for each track and in ``history`` for each sighting.

        The numbers are those of `~sunpy_features.sunspots.match_noaa`, which uses hindsight. A track that has had
        several gets the one under which it had the most area.

        Parameters
        ----------
        summaries : path-like or `~astropy.table.Table`
            Anything that `~sunpy_features.sunspots.read_srs` takes.
        """
        summaries, sightings = read_srs(summaries), sightings_of(self)
        tracks, selected = track_ids(self, sightings)
        regions = regions_for(sightings.frames, summaries, causal=False)
        numbers = number_along_tracks(sightings, tracks, summaries, regions)[0]
        numbers = number_earlier_sightings(sightings, tracks, numbers)
        history = self.history.copy(copy_data=False)
        history["number"] = numbers[selected][np.argsort(tracks[selected], kind="stable")]
        starts, ends = (np.searchsorted(history["track"], self.id, side=side) for side in ("left", "right"))
        numbers, area = np.asarray(history["number"]), history["area"].value
        chosen = [_main_number(numbers[start:end], area[start:end]) for start, end in zip(starts, ends, strict=True)]
        columns = {"id": self.id, "number": 0} | self.columns | {"number": np.array(chosen, dtype=int)}
        return type(self)(self.catalogues, columns, history, self.events, self.meta)

    def by_number(self, number: int) -> SunspotTrack:
        """
        Find a NOAA region's track: the largest, if the region was lost and found again.

        Parameters
        ----------
        number : `int`
            With all five digits, such as 12192.
        """
        if "number" not in self.columns:
            raise InputError("These tracks have no NOAA numbers. Add them with tracks.with_numbers(summaries).")
        rows = np.flatnonzero(self.number == int(number))
        if len(rows) == 0:
            raise KeyError(f"No track has the number {number}. Give all five digits of one in tracks.number.")
        return self[int(rows[self.peak_area[rows].argmax()])]

    def plot(
        self,
        figure: Figure | None = None,
        *,
        size: tuple[float, float] | None = None,
        axes: Sequence[Axes] | None = None,
    ) -> Figure:
        """
        Draw each group's class, area and unsigned flux against time.

        Parameters
        ----------
        figure, size, axes : optional
            As in `SunspotTrack.plot`.
        """
        from sunpy_features.plotting.sunspot_tracks import plot_tracks

        return plot_tracks(self, figure, size, axes)


def _main_number(numbers: np.ndarray, area: np.ndarray) -> int:
    held, index = np.unique(numbers, return_inverse=True)
    return int(held[np.bincount(index, area * (numbers > 0)).argmax()])
