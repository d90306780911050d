"""The one resolution at which every map is searched, so that instruments compare and large maps cost little more."""

from sunpy_features.core.geometry.grid import Grid

__all__ = ["SEARCH_PIXEL", "search_factor"]

#: Spots are sought at this many degrees to a pixel (2") on every map, and then outlined at full resolution.
SEARCH_PIXEL = 0.12


def search_factor(grid: Grid) -> int:
    """
    The binning that brings a map nearest to the search resolution.

    Parameters
    ----------
    grid : `~sunpy_features.core.geometry.grid.Grid`
    """
    return min(max(1, round(SEARCH_PIXEL / grid.degrees_per_pixel)), *grid.shape)
