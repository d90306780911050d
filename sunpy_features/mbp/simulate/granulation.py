"""Series of simulated granulation with bright points, and their truth."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from astropy.time import Time
from sunpy.coordinates import get_earth

from sunpy_features.core.errors import InputError
from sunpy_features.mbp.simulate.granules import Granules, Surface, smooth_noise
from sunpy_features.mbp.simulate.interactions import InteractingPopulation
from sunpy_features.mbp.simulate.points import Population
from sunpy_features.mbp.simulate.seeing import Seeing

__all__ = ["SimulatedSeries", "simulate_granulation", "smooth_noise"]

POINTS_PER_MM2 = 0.3  # about what is found in the Goode Solar Telescope's quiet-Sun TiO frames
NOISE = 0.004  # of the mean intensity, as in a reconstructed frame


@dataclass(frozen=True)
class SimulatedSeries:
    """
    Simulated frames with their truth.

    Attributes
    ----------
    maps : list of `~sunpy.map.GenericMap`
        Intensity at the centre of the disc, with a mean near 1.
    labels : `numpy.ndarray`
        Integers of shape ``(frames, rows, columns)``. A bright point has the same label in every frame.
    centers : `~astropy.table.QTable`
        Each ``label``'s centre of light in each ``frame``: ``x`` and ``y``, in km from the field's corner, before
        seeing moves it. Points just outside the field are listed too.
    events : `~astropy.table.QTable`
        Just before ``frame``, ``label`` merged into ``other`` or split from it, as ``kind`` says.
    bad_frames : list of int
        The frames that seeing blurred badly.
    """

    maps: list[sunpy.map.GenericMap]
    labels: np.ndarray
    centers: QTable
    events: QTable
    bad_frames: list[int]


@u.quantity_input(cadence=u.s, scale=u.arcsec / u.pix)
def simulate_granulation(
    shape: tuple[int, int] = (256, 256),
    *,
    frames: int = 1,
    cadence: u.Quantity = 15 * u.s,
    scale: u.Quantity = 0.034 * u.arcsec / u.pix,
    n_points: int | None = None,
    interacting: bool = False,
    seeing: float = 0,
    seed: int = 0,
) -> SimulatedSeries:
    """
    Simulate evolving granulation, with magnetic bright points that wander along its lanes.

    Parameters
    ----------
    shape : tuple of int, optional
        Rows and columns.
    frames : int, optional
        The number of frames.
    cadence : `~astropy.units.Quantity`, optional
        The time between frames.
    scale : `~astropy.units.Quantity`, optional
        The angle per pixel.
    n_points : int, optional
        How many bright points live at once, if the lanes have room; by default 0.3 per Mm². Each lasts four minutes
        on average, and is then replaced by a new one elsewhere.
    interacting : bool, optional
        Whether the points merge, split, flicker, and fade in and out. By default they keep apart and shine steadily.
    seeing : float, optional
        The strength of the jitter, the distortion and the blur, which change from frame to frame behind the WCS's
        back. At 1 they are about 75, 22 and 18 km, and one frame in twelve is blurred by 70 to 120 km.
    seed : int, optional
        The same seed gives the same series.

    Returns
    -------
    `SimulatedSeries`

    Examples
    --------
    >>> from sunpy_features.mbp import simulate_granulation
    >>> series = simulate_granulation((128, 128), frames=3, n_points=4)
    >>> len(series.maps), series.labels.shape
    (3, (3, 128, 128))
    """
    if frames < 1 or min(shape) < 1 or cadence <= 0 or scale <= 0 or seeing < 0:
        raise InputError("`shape`, `frames`, `cadence` and `scale` must all be positive, and `seeing` not negative.")
    start = Time("2020-04-15T12:00:00")
    earth = get_earth(start)
    km_per_pixel = (scale * u.pix * (earth.radius - sunpy.sun.constants.radius)).to_value(u.km * u.rad)
    seconds = np.arange(frames) * cadence.to_value(u.s)
    rng = np.random.default_rng(seed)
    atmosphere = Seeing(seeing, km_per_pixel, rng)
    padded = (shape[0] + 2 * atmosphere.margin, shape[1] + 2 * atmosphere.margin)
    surface, population = _scene(padded, km_per_pixel, n_points, interacting, rng)

    maps, labels, centers = [], [], []
    for index, elapsed in enumerate(seconds):
        image, truth = _render(surface, population, elapsed)
        if seeing:
            image, truth = atmosphere.degrade(image, truth)
        maps.append(_as_map(_with_noise(image, rng), start + elapsed * u.s, scale))
        labels.append(truth)
        for label, position in population.centres().items():
            y, x = position - atmosphere.margin * km_per_pixel
            centers.append((index, label, x, y))
    events = [(np.searchsorted(seconds, time), *event) for time, *event in population.events if time > 0]
    return SimulatedSeries(
        maps,
        np.array(labels),
        QTable(
            rows=centers or None,
            names=("frame", "label", "x", "y"),
            dtype=(int, int, float, float),
            units={"x": u.km, "y": u.km},
        ),
        QTable(rows=events or None, names=("frame", "kind", "label", "other"), dtype=(int, "U5", int, int)),
        atmosphere.bad_frames,
    )


def _scene(
    shape: tuple[int, int], km_per_pixel: float, n_points: int | None, interacting: bool, rng: np.random.Generator
) -> tuple[Surface, Population]:
    size = np.array(shape) * km_per_pixel
    granules = Granules(size, rng)
    count = round(POINTS_PER_MM2 * size.prod() / 1e6) if n_points is None else n_points
    population = (InteractingPopulation if interacting else Population)(granules, count, rng)
    return Surface(granules, shape, km_per_pixel, rng), population


def _render(surface: Surface, population: Population, time: float) -> tuple[np.ndarray, np.ndarray]:
    image = surface.image(time)
    population.advance(time)
    return image, population.draw(image, surface.km_per_pixel)


def _with_noise(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (image + rng.normal(0, NOISE, image.shape)).astype(np.float32)


def _as_map(image: np.ndarray, time: Time, scale: u.Quantity) -> sunpy.map.GenericMap:
    centre = SkyCoord(0 * u.arcsec, 0 * u.arcsec, frame="helioprojective", obstime=time, observer="earth")
    header = sunpy.map.make_fitswcs_header(image, centre, scale=u.Quantity([scale, scale]), instrument="Simulation")
    return sunpy.map.Map(image, header)
