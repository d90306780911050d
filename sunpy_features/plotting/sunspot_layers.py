"""The layers that the figures of sunspot groups share."""

from typing import Any

import numpy as np

from sunpy_features.plotting.style import GREY
from sunpy_features.plotting.views import View
from sunpy_features.sunspots.catalogue import SunspotGroups

__all__ = ["as_observed", "classes_of", "draw_lines", "noaa_numbers", "show_continuum", "show_field"]

_INTENSITY_RANGE = 0.15, 1.25
_DRAWN_PENUMBRA, _DRAWN_UMBRA = 0.75, 0.3  # intensities, for a catalogue that has no image
_GAUSS_RANGE = 50, 1000  # the least and the most field that is shown as white


def as_observed(groups: SunspotGroups) -> SunspotGroups:
    """The ``groups`` where their images show them, even if they have been rotated to another time."""
    return groups if groups.time == groups.grid.time else groups.rotate_to(groups.grid.time)


def classes_of(group: Any) -> str:
    """Whichever classes a ``group`` has, such as "βγδ Fkc"."""
    symbol = group.hale_class.symbol if hasattr(group, "hale_class") else ""
    return f"{symbol} {getattr(group, 'mcintosh', '')}".strip()


def noaa_numbers(groups: SunspotGroups, summaries: Any) -> np.ndarray:
    """Each of the ``groups``' NOAA number, from ``summaries`` or else from a ``number`` column; 0 where it has none."""
    if summaries is None:
        return np.ma.filled(groups.columns.get("number", np.zeros(len(groups), dtype=int)), 0)
    from sunpy_features.sunspots.noaa.matching import match_noaa

    return match_noaa(groups, summaries)["number"].filled(0)[: len(groups)]


def show_continuum(ax: Any, view: View, groups: SunspotGroups) -> None:
    """Draw on ``ax`` the continuum in a ``view``. For ``groups`` read from a file, their spots stand for it."""
    image, title = groups.image, "Continuum"
    if image is None:
        image, title = np.ones(groups.grid.shape, dtype=np.float32), "Spots, as saved"
        image.ravel()[groups.footprints.pixels] = _DRAWN_PENUMBRA
        if "umbra_pixels" in groups.tables:
            image.ravel()[groups.tables["umbra_pixels"]["pixel"]] = _DRAWN_UMBRA
    view.show(ax, image, cmap=GREY).set_clim(_INTENSITY_RANGE)
    ax.set_title(title, fontsize="medium")


def show_field(ax: Any, view: View, groups: SunspotGroups) -> None:
    """Draw on ``ax`` the ``groups``' magnetogram in a ``view``, on a scale that shows both its plage and its spots."""
    picture = view.show(ax, np.asarray(groups.field_image), cmap=GREY)
    limit = float(f"{np.clip(np.percentile(np.abs(picture.get_array().filled(0)), 99), *_GAUSS_RANGE):.1g}")
    picture.set_clim(-limit, limit)
    ax.set_title(f"Magnetogram (white +{limit:.0f} G, black −{limit:.0f} G)", fontsize="medium")


def draw_lines(ax: Any, view: View, lines: list[np.ndarray], **style: Any) -> None:
    """Draw ``lines`` of unit vectors on ``ax`` in a ``view``, as one artist with one entry in a legend."""
    if lines:
        vectors = np.concatenate([part for line in lines for part in (line, np.full((1, 3), np.nan))])
        ax.plot(*view.to_plot(vectors), **style)
