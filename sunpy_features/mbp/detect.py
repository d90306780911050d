"""From an image to its magnetic bright points."""

import os
from typing import Any, Literal

import astropy.units as u
import numpy as np
from astropy.table import QTable

from sunpy_features.core.errors import InputError
from sunpy_features.core.flags import Flag
from sunpy_features.core.footprints import Footprints
from sunpy_features.core.measure import provenance
from sunpy_features.core.options import check_options
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.observables import read_intensity
from sunpy_features.mbp.catalogue import BrightPoints
from sunpy_features.mbp.measure import measure_bright_points, read_pixels
from sunpy_features.mbp.methods.context import scored_features
from sunpy_features.mbp.methods.laplacian import laplacian_mask
from sunpy_features.mbp.methods.tiling import score_in_tiles
from sunpy_features.mbp.outlines import connected_features
from sunpy_features.mbp.prepare.frame import Prepared, prepare

__all__ = ["detect_mbps"]


def detect_mbps(
    image: Any,
    *,
    method: Literal["transcnn", "laplacian"] = "transcnn",
    scale: u.Quantity | None = None,
    threshold: float | None = None,
    weights: str | os.PathLike[str] | None = None,
    device: str | None = None,
) -> BrightPoints:
    """
    Find the magnetic bright points in a high-resolution image of the photosphere.

    Parameters
    ----------
    image : `~sunpy.map.GenericMap`, `~ndcube.NDCube`, array or path-like
        Intensity in a continuum or a molecular band, at 0.005″ to 0.12″ per pixel. Gain and offset don't matter.
    method : {"transcnn", "laplacian"}, optional
        The MBP-TransCNN network, or Laplacian seeds with a dark-lane test and region growing.
    scale : `~astropy.units.Quantity`, optional
        The size of a pixel, for an image with no WCS. The result's sizes are then real, but its positions are not.
    threshold : float, optional
        The least ``score`` of a reported point. The default, 0.5, keeps the clear points, and 0.2 also reaches faint
        ones. It never changes an outline.
    weights : str or path-like, optional
        Other weights for the network: a file, a registry name, or a URL that ends in ``#sha256=`` and its hash.
    device : str, optional
        Where the network runs, such as ``"cpu"``. By default a GPU, if there is one.

    Returns
    -------
    `~sunpy_features.BrightPoints`
        Sunspots, pores and the sky are left out. The catalogue is empty if nothing is found.

    Raises
    ------
    `~sunpy_features.InputError`
        If the image is too coarse to resolve bright points, smaller than a granule, constant or off the disc.

    Examples
    --------
    >>> from sunpy_features import detect_mbps
    >>> from sunpy_features.mbp import simulate_granulation
    >>> mbps = detect_mbps(simulate_granulation(n_points=5).maps[0])
    >>> len(mbps)
    5
    """
    if method == "laplacian" and threshold is not None:
        raise InputError("`threshold` is the network's, and method='laplacian' has none. Drop it.")
    threshold = check_options(method, ("transcnn", "laplacian"), "laplacian", threshold, weights, device)
    frame = read_intensity(image, scale=scale)
    prepared = prepare(frame)
    photosphere = prepared.photosphere
    if method == "laplacian":
        features = connected_features(score_in_tiles(photosphere, laplacian_mask) > 0.5, photosphere.km_per_pixel)
        return _catalogue(frame, prepared, features, provenance(method, {"image": frame.grid}))

    # This brings in torch, which the other method does without.
    from sunpy_features.mbp.methods.transcnn import load_network, score_frame

    loaded = load_network(weights, device)
    probability = score_frame(loaded.network, photosphere)
    resolution_km, draws_outlines = prepared.resolution_km * prepared.scale_factor, loaded.network.config.draws_outlines
    features, scores = scored_features(probability, photosphere, resolution_km, threshold, draws_outlines)
    meta = provenance(method, {"image": frame.grid}, loaded.sha256, threshold=threshold)
    return _catalogue(frame, prepared, features, meta, scores, probability)


def _catalogue(
    frame: Frame,
    prepared: Prepared,
    features: Footprints,
    meta: dict[str, Any],
    scores: np.ndarray | None = None,
    probability: np.ndarray | None = None,
) -> BrightPoints:
    """Measure the features that were found within a frame's margins, and put them on its whole grid."""
    photosphere, margins = prepared.photosphere, prepared.margins
    # A feature that lies wholly on interpolated pixels was never observed.
    seen = features.sum(~features.values(photosphere.missing)) > 0
    pixels = {name: values[seen[features.owner]] for name, values in read_pixels(photosphere, features, scores).items()}
    features = features.take(seen)
    shape = frame.grid.shape
    places = np.ravel_multi_index((features.y + margins[0][0], features.x + margins[1][0]), shape)
    features = Footprints(places, features.offsets, shape)

    def padded(layer: np.ndarray, fill: bool = False) -> np.ndarray:
        return np.pad(layer, margins, constant_values=fill) if np.any(margins) else layer

    # Of the image, the flags need only the gaps, which half precision holds in less memory.
    gaps = np.zeros(shape, np.float16)
    gaps[padded(photosphere.missing, True)] = np.nan
    columns = measure_bright_points(Frame(gaps, frame.grid), features, pixels, prepared.resolution_km)
    columns["flags"] |= int(prepared.flags & (Flag.LOW_RESOLUTION | Flag.DOUBTFUL_SCALE))
    meta = meta | {
        "resolution_km": prepared.resolution_km,
        "scale_factor": prepared.scale_factor,
        "flags": [str(flag) for flag in prepared.flags],
    }
    layers = {"searched": padded(photosphere.pixels[1])}
    if probability is not None:
        layers["probability"] = padded(probability)
    tables = {"pixels": QTable({"id": features.owner + 1, "pixel": places, **pixels}, copy=False)}
    return BrightPoints(frame.grid, features, columns, meta, frame.data, layers=layers, tables=tables)
