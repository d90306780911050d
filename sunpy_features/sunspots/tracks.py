"""Sunspot groups through time."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from astropy.coordinates import SkyCoord
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from sunpy.coordinates import HeliographicStonyhurst

from sunpy_features.core.tracks import Track, Tracks
from sunpy_features.sunspots.hale import HaleClass
from sunpy_features.sunspots.statistics import classes_in

__all__ = ["SunspotTrack", "SunspotTracks"]

_MOST_IN_LEGEND = 10  # the number of colours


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

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw its class, area and unsigned flux against time, in a new figure by default."""
        return _plot([self], figure)


class SunspotTracks(Tracks):
    """
    The result of `track_sunspot_groups`: a sequence of `SunspotTrack` whose attributes are columns.

    Attributes
    ----------
    id, frames : `numpy.ndarray`
        The track's number, and how many frames it was seen in.
    start, end : `~astropy.time.Time`
        Its first and last sighting.
    lifetime : `~astropy.units.Quantity`
        The time between them. A group that returns from the far side starts a new track.
    peak_area, peak_class
        Its greatest area, and its class then.
    class_changes : `numpy.ndarray`
        How often its class differs from that of the sighting before.
    flickers : `numpy.ndarray`
        How often a class lasts one sighting, between two of another class.
    merges, splits : `numpy.ndarray`
        How many it took part in; see ``events``.
    truncated : `numpy.ndarray`
        Whether it is in the first or last frame.
    history : `~astropy.table.QTable`
        A row for each sighting, with its class, area, flux and all other columns of its catalogue.
    """

    item_class = SunspotTrack
    shown: ClassVar[dict[str, str]] = {
        "id": "d",
        "start": "",
        "frames": "d",
        "lifetime": ".2f",
        "peak_area": ".0f",
        "peak_class": "",
        "flickers": "d",
    }

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw each group's class, area and unsigned flux against time, in a new figure by default."""
        return _plot(self, figure)


def _plot(tracks: Iterable[Any], figure: Figure | None) -> Figure:
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=(8, 7), layout="constrained")
    tracks = list(tracks)
    names = classes_in(np.array([], str), *(np.asarray(track.history["hale_class"]) for track in tracks))
    top, middle, bottom = figure.subplots(3, sharex=True)
    for track in tracks:
        history = track.history
        times = history["time"].utc.datetime64
        flux = abs(history["positive_flux"]) + abs(history["negative_flux"])
        top.plot(times, [names.index(name) for name in history["hale_class"]], ".-", drawstyle="steps-mid")
        middle.plot(times, history["area"].value, ".-", label=f"Track {track.id}")
        bottom.plot(times, flux.to_value("Mx"), ".-")
    top.set_yticks(range(len(names)), [HaleClass(name).symbol for name in names])
    top.set_ylabel("Class")
    middle.set_ylabel("Area [μSH]")
    bottom.set(xlabel="Time [UTC]", ylabel="Unsigned flux [Mx]")
    bottom.xaxis.set_major_formatter(ConciseDateFormatter(bottom.xaxis.get_major_locator()))
    if 0 < len(tracks) <= _MOST_IN_LEGEND:
        middle.legend(ncols=2, fontsize="small")
    return figure
