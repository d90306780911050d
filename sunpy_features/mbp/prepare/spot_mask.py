"""Sunspots and pores, whose grains and dots are no magnetic bright points. Found on coarse cells."""

import numpy as np
from scipy import ndimage

from sunpy_features.mbp.prepare.defects import clipped_std
from sunpy_features.mbp.prepare.resampling import CELL_KM, cell_means, resize, smooth

__all__ = ["spot_cells"]

# The limits are judgements, which the benchmark holds to three real sunspots.
# In standard deviations of the granulation:
CORE_DEFICIT, EDGE_DEFICIT = 2.4, 1.4
SLOPE_PER_MM = 0.08  # Vignetting may be this steep; a spot is steeper.
ALIGNMENT = 0.42  # Granulation stays below this, where it isn't foreshortened.
ALIGNED_MU = 0.6  # Nearer to the limb, foreshortening aligns granules too.
DEFICIT_CAP = 3.5  # This keeps a very dark place from spreading over the granules beside it.
SMOOTHING, BROAD_SMOOTHING = 600 / CELL_KM, 1600 / CELL_KM  # half a granule, and more than one
QUIET_PERCENTILE = 60  # Places that are brighter than this percentile are taken to be granulation.
BRIDGE_KM = 2000  # the widest light bridge that counts as part of its spot
ISLAND_KM = 5000  # likewise, the side of the largest bright island
RIM_KM = 750  # how far the bright ends of filaments reach beyond the dark part of a penumbra
CORNER_KM = 2000  # A penumbra that leaves less than a square of this side leaves no granulation to normalise by.
WIDEST_PENUMBRA_KM = 12_000  # A wider field takes in some umbra or granulation.
FILAMENTARY_FIELD = 0.5  # A field with filaments on more than this share of it lies in a penumbra.


def spot_cells(data: np.ndarray, cells: np.ndarray, known: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """
    Mark the cells of what is dark over more than a granule, with its penumbra. Dark borders and sky count too.

    Parameters
    ----------
    data : `numpy.ndarray`
        The image.
    cells, known, mu : `numpy.ndarray`
        By cell: its mean less limb darkening, whether that is known, and μ.
    """
    deficit = _deficit(cells, known)
    dark = known & (smooth(np.minimum(deficit, DEFICIT_CAP), known, SMOOTHING) > EDGE_DEFICIT)
    # In a field that is mostly spot there is no quiet Sun to be darker than, but the filaments still show.
    may_hold_a_spot = dark.any() or min(known.shape) * CELL_KM < WIDEST_PENUMBRA_KM
    filaments = known & (_alignment(data, known) > ALIGNMENT) & (mu > ALIGNED_MU) if may_hold_a_spot else dark
    if filaments.sum() > FILAMENTARY_FIELD * known.sum():
        dark |= filaments
    if not dark.any():
        return dark
    cores = dark & (filaments | (smooth(deficit, known, SMOOTHING) > CORE_DEFICIT))
    dark |= filaments
    # Closing takes in light bridges.
    reach = BRIDGE_KM / CELL_KM / 2
    grown = ndimage.distance_transform_edt(~dark) <= reach
    dark |= grown if grown.all() else ndimage.distance_transform_edt(grown) > reach
    dark = ndimage.binary_propagation(cores, mask=dark)
    penumbral = ndimage.binary_propagation(filaments & dark, mask=dark)
    dark |= ndimage.binary_dilation(penumbral, iterations=round(RIM_KM / CELL_KM))
    if penumbral.any() and (known & ~dark).sum() < (CORNER_KM / CELL_KM) ** 2:
        return dark | known
    # Bright islands within a spot are filled, but not the field within a dark border.
    holes, _ = ndimage.label(ndimage.binary_fill_holes(dark) & ~dark)
    small = np.bincount(holes.ravel()) < min((ISLAND_KM / CELL_KM) ** 2, (~dark).sum() / 2)
    return dark | ((holes > 0) & small[holes])


def _deficit(cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """How far each place lies below its brightest surroundings, which count less the farther they are."""
    broad = smooth(cells, known, BROAD_SMOOTHING)
    brighter = known & (broad >= np.percentile(broad[known], QUIET_PERCENTILE))
    contrast = clipped_std((cells - broad)[brighter])
    quiet = np.where(known, broad, -np.inf)
    for _ in range(2):
        fall = np.arange(len(quiet))[:, None] * (SLOPE_PER_MM * contrast * CELL_KM / 1000)
        downward = np.maximum.accumulate(quiet + fall) - fall
        upward = np.maximum.accumulate((quiet - fall)[::-1])[::-1] + fall
        quiet = np.maximum(downward, upward).T
    return np.divide(quiet - cells, contrast, out=np.zeros(cells.shape), where=known & (contrast > 0))


def _alignment(data: np.ndarray, known: np.ndarray) -> np.ndarray:
    """How nearly the fine structure around each cell runs one way, from 0 to 1."""
    dy, dx = map(np.nan_to_num, np.gradient(resize(data, (3 * known.shape[0], 3 * known.shape[1]))))
    dy, dx = (slope - ndimage.uniform_filter(slope, 5) for slope in (dy, dx))  # A ramp is no filament.
    # Every gradient has one vote, so that a single strong edge doesn't pass for many filaments.
    size = np.maximum(np.hypot(dy, dx), np.finfo(np.float32).tiny)
    dy, dx = dy / size, dx / size
    votes = (smooth(cell_means(vote, (3, 3)), known, SMOOTHING) for vote in (dx * dx - dy * dy, 2 * dx * dy))
    return np.hypot(*votes)
