"""
Draw new groups from a model of real layouts, so that the simulator needs no observations.

``fit.py`` builds the parameters. For each class, a group's shape is a multivariate normal of logarithms: of its area,
of its number of lesser spots and their share of the area and, if it is bipolar, of the distance and the ratio of its
two main spots. The lesser spots' places, and every spot's umbrae, follow tables of quantiles.

Only plain groups are drawn: those whose class no observer would doubt. Real layouts give the borderline ones.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from sunpy_features.sunspots.simulate.layout import CLEAR_GAP, Layout, are_apart, lay_out, leading_sign
from sunpy_features.sunspots.simulate.polarity import give_polarities
from sunpy_features.sunspots.simulate.spot_list import SpotList, radius_of

__all__ = ["PARAMETERS_FILE", "QUANTILES", "draw_classes", "draw_group", "draw_plage", "spread_groups"]

PARAMETERS_FILE = Path(__file__).with_name("layouts.json")
#: The levels of the tables. They leave out the tails, which hold strays and mistakes.
QUANTILES = np.linspace(0.05, 0.95, 19)
# Too few groups have these classes to fit, so they borrow another's layouts.
_BORROWED = {"gamma": "beta-gamma", "gamma-delta": "beta-gamma-delta", "delta": "beta-delta"}
_MOST_DEVIATIONS = 1.6  # of each of the shape's independent parts
_UMBRA_SIZE_SCATTER = 1.0  # of the logarithms of the umbrae in one spot
_PLACINGS = 4  # tries to find room for a lesser spot
# A γ group's rows and columns of spots, their scatter in steps, and that of the logarithms of their areas.
_LATTICE, _LATTICE_SHAKE, _LATTICE_SIZE_SCATTER = (3, 5), 0.12, 0.2

# What makes a group plain at 2″ to a pixel. Areas are millionths of the hemisphere as projected, and gaps are degrees.
_LEAST_SPOT, _LEAST_MAIN_SPOT, _LEAST_DELTA_UMBRA = 1.5, 6.0, 6.0
_DELTA_OVERLAP = 0.8  # of the sum of their radii: a δ's umbrae are closer than this, so that no gap shows between them
_LEAST_UMBRAL_SPOT = 4.0  # smaller spots have no umbra
_LEAST_MU = 0.4  # nearer the limb, real spots are seldom large enough to be plain
_CENTRAL_MU = 0.93  # nearer to disc centre, an umbra shows no false polarity
_CLUSTER_GAP = 1.5  # spots so close are one cluster to any observer
_SPOT_GAP, _WIDEST_GAP = 0.15, 2.0  # from a lesser spot to the nearest larger one
# Closer than this gap and this share of their radii, opposite polarities could be a δ spot or a false polarity.
_OPPOSITE_GAP, _OPPOSITE_SHARE = 0.35, 0.3
# The factors by which a group must clear the limits of βγ and of γ.
_PLAIN_MIXED, _PLAIN_IRREGULAR = 4.0, 1.1
# In the training years of cycle 24, NOAA gave γ to over half the bipolar groups of more than this area, and α to a
# tenth or less of the groups with more than this many spots.
_LARGEST_BETA, _MOST_ALPHA_SPOTS = 300, 4
_FURTHEST_LONGITUDE, _FURTHEST_LATITUDE = 65, 45
_NEIGHBOUR_SHARE, _NEIGHBOUR_SCATTER = 0.2, (14, 7)  # of groups drawn beside another, and degrees from it
_MOST_TRIES = 400


@cache
def _parameters() -> dict[str, Any]:
    return json.loads(PARAMETERS_FILE.read_text(encoding="utf-8"))


def _draw(rng: np.random.Generator, table: Sequence[float], size: int | tuple[int, ...] = ()) -> np.ndarray:
    """Draw from a table of `QUANTILES`."""
    return np.interp(rng.uniform(QUANTILES[0], QUANTILES[-1], size), QUANTILES, table)


def _irregular_spots(rng: np.random.Generator, area: float, mu: float) -> list[tuple[complex, float]]:
    """Spots of like size on a shaken lattice, where polarities can alternate. Real γ groups are too few to fit."""
    rows, columns = np.indices(_LATTICE).reshape(2, -1)
    areas = max(area / len(rows), _LEAST_MAIN_SPOT / mu) * rng.lognormal(0, _LATTICE_SIZE_SCATTER, len(rows))
    areas[0] *= 2  # room for a δ
    step = 2 * (1 + _OPPOSITE_SHARE) * radius_of(areas.max()) + _OPPOSITE_GAP / mu
    x, y = (rng.normal(axis - axis.mean(), _LATTICE_SHAKE) for axis in (columns, rows))
    return list(zip(rng.permutation(step * (x + 1j * y)), areas, strict=True))


def _whole_spots(rng: np.random.Generator, name: str, model: dict[str, Any], mu: float) -> list[tuple[complex, float]]:
    """The place and the area of each whole spot, with the group's axis along x and the main spots first."""
    deviations = rng.normal(size=len(model["shape_mean"])).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    shape = model["shape_mean"] + model["shape_factor"] @ deviations
    area, count, share = np.exp(shape[0]), int(np.exp(shape[1])), expit(shape[2])
    if name.startswith("gamma"):
        return _irregular_spots(rng, area, mu)
    main_area, least = area * (1 - share), _LEAST_MAIN_SPOT / mu
    if name in ("alpha", "delta"):
        spots = [(0j, max(main_area, least))]
        origin, unit = 0.0, 1 + radius_of(main_area)
    else:
        unit, following = np.exp(shape[3]), expit(shape[4])
        areas = np.maximum(main_area * np.array([1 - following, following]), least)
        unit = max(unit, (1 + _OPPOSITE_SHARE) * radius_of(areas).sum() + _OPPOSITE_GAP / mu)
        spots, origin = [(unit / 2 + 0j, areas[0]), (-unit / 2 + 0j, areas[1])], -unit / 2
    sizes = np.sort(rng.lognormal(0, model["size_scatter"], 0 if name == "delta" else count))[::-1]
    for size in area * share * sizes / sizes.sum():
        if size < _LEAST_SPOT / mu:
            break
        tries = origin + unit * (_draw(rng, model["along"], _PLACINGS) + 1j * _draw(rng, model["across"], _PLACINGS))
        taken, taken_area = np.transpose(spots)
        gap = np.abs(tries[:, None] - taken) - radius_of(taken_area.real) - radius_of(size)
        nearest = gap.min(axis=1)
        if len(free := tries[(nearest > _SPOT_GAP) & (nearest < _WIDEST_GAP)]):
            spots.append((free[0], size))
    return spots


def _with_umbrae(
    rng: np.random.Generator, whole: list[tuple[complex, float]], model: dict[str, Any], *, delta: bool
) -> SpotList:
    """Give whole spots their umbrae. For a ``delta``, the first spot has at least two."""
    centre, area = np.transpose(whole)
    area = area.real
    log_count = np.polyval(model["umbra_count"], np.log(area))
    further = np.maximum(np.exp(log_count) - 1, 0)
    counts = 1 + rng.poisson(further)
    counts[0] = max(counts[0], 2 if delta else 1)
    spot = np.repeat(np.arange(len(area)), counts)
    weight = rng.lognormal(0, _UMBRA_SIZE_SCATTER, len(spot))
    weight /= np.bincount(spot, weight)[spot]
    offset = _draw(rng, model["umbra_offset"], len(spot)) * np.exp(2j * np.pi * rng.random(len(spot)))
    # The largest umbrae lie nearest the middle, and a lone one on it.
    place = centre[spot] + offset * (1 - weight) * radius_of(area[spot])
    umbra_area = area * _draw(rng, model["umbra_share"], len(area)) * (area > _LEAST_UMBRAL_SPOT)
    return SpotList(place, area[spot] * weight, umbra_area[spot] * weight, spot, np.ones(len(spot), int))


def _without_doubtful_spots(spots: SpotList, mu: float) -> SpotList:
    """Take out the smaller of any two spots that are close and of opposite polarity."""
    _, area, spot = spots.whole_spots()
    reach = radius_of(spots.area)[:, None] + radius_of(spots.area)
    close = spots.separations < (1 + _OPPOSITE_SHARE) * reach + _OPPOSITE_GAP / mu
    doubtful = close & (spots.polarity[:, None] != spots.polarity) & (area[spot][:, None] < area[spot])
    return spots[~np.isin(spot, spot[doubtful.any(axis=1)])]


def _plain_delta_pairs(spots: SpotList, mu: float) -> np.ndarray:
    """Like `SpotList.delta_pairs`, but only for large umbrae whose shares of the penumbra overlap well."""
    large, radius = spots.umbra_area >= _LEAST_DELTA_UMBRA / mu, radius_of(spots.area)
    pressed = spots.separations < _DELTA_OVERLAP * (radius[:, None] + radius)
    return spots.delta_pairs() & pressed & large[:, None] & large


def _holds_together(spots: SpotList, name: str) -> bool:
    """
    Whether no gap in a group is as wide as those that part two groups, and no two of its clusters are bipolar.

    Observers often number a second bipole apart. A mixed group is the easier to take for two, and gets the lesser gap.
    """
    place, area, spot = spots.whole_spots()
    gaps = np.abs(place[:, None] - place) - radius_of(area)[:, None] - radius_of(area)
    cluster = connected_components(gaps < _CLUSTER_GAP)[1][spot]
    if len(np.intersect1d(cluster[spots.polarity > 0], cluster[spots.polarity < 0])) > 1:
        return False
    return connected_components(gaps < (CLEAR_GAP.min() if "gamma" in name else CLEAR_GAP.max()))[0] == 1


def _has_plain_delta(spots: SpotList, mu: float, place: complex) -> bool:
    """Whether a δ's lesser umbra lies where it can't be taken for the false polarity on its partner's limb side."""
    first, second = np.nonzero(_plain_delta_pairs(spots, mu) & (spots.polarity[:, None] != spots.polarity))
    to_lesser = (spots.place[first] - spots.place[second]) * np.where(spots.area[first] < spots.area[second], 1, -1)
    return bool(np.any((mu > _CENTRAL_MU) | ((to_lesser * np.conj(place)).real < 0)))


def _is_plain(spots: SpotList, name: str, mu: float, place: complex) -> bool:
    """Whether spots at a Stonyhurst ``place`` have a class, and are well clear of its limits."""
    if spots.hale_class != name or not _holds_together(spots, name):
        return False
    if name == "alpha":
        return len(set(spots.penumbra)) <= _MOST_ALPHA_SPOTS
    if name == "beta" and spots.area.sum() > _LARGEST_BETA:
        return False
    mixed, irregular = spots.mixing_margins()
    if 1 / _PLAIN_MIXED < mixed < _PLAIN_MIXED or 1 / _PLAIN_IRREGULAR < irregular < _PLAIN_IRREGULAR:
        return False
    if "delta" in name:
        return _has_plain_delta(spots, mu, place)
    # A bipolar group's two main spots must be opposite, or a faint pore could decide its class.
    return not name.startswith("beta") or bool(np.ptp(spots.polarity[spots.penumbra < 2]))


def draw_group(rng: np.random.Generator, name: str, lon: float, lat: float, cycle: int) -> Layout:
    """
    Draw a plain group, under the laws of Hale and Joy.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        The source of chance.
    name : `str`
        Its class. ``"delta"`` gives a δ spot with no others, whose class is βδ.
    lon, lat : `float`
        Its place. Toward the limb, the spots that decide the class are made large enough to be seen.
    cycle : `int`
        The solar cycle.
    """
    parameters = _parameters()
    model = parameters["classes"][_BORROWED.get(name, name)]
    wanted = "beta-delta" if name == "delta" else name
    mu = max(np.cos(np.radians(lon)) * np.cos(np.radians(lat)), _LEAST_MU)
    while True:
        spots = _with_umbrae(rng, _whole_spots(rng, name, model, mu), model, delta="delta" in name)
        if "delta" in name and not _plain_delta_pairs(spots, mu).any():
            continue
        tilt = parameters["tilt_per_latitude"] * lat + _draw(rng, parameters["tilt_residual"])
        spots = replace(spots, place=spots.place * np.exp(1j * np.radians(tilt)))
        spots = _without_doubtful_spots(give_polarities(rng, spots, wanted), mu)
        if _is_plain(spots, wanted, mu, complex(lon, lat)):
            return lay_out(rng, spots, lon, lat, leading_sign(rng, lat, cycle))


def draw_plage(rng: np.random.Generator, lon: float, lat: float, cycle: int) -> Layout:
    """
    Draw the plage of a region that has lost its spots.

    Parameters
    ----------
    rng, lon, lat, cycle
        As in `draw_group`.
    """
    layout = draw_group(rng, "alpha", lon, lat, cycle)
    return replace(layout, spots=layout.spots[np.zeros(0, int)])


def draw_classes(rng: np.random.Generator, count: int) -> list[str]:
    """
    Draw the names of classes, as often as NOAA gave each in the training years.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        The source of chance.
    count : `int`
        How many.
    """
    frequency = _parameters()["frequency"]
    shares = np.array(list(frequency.values()))
    return [str(name) for name in rng.choice(list(frequency), count, p=shares / shares.sum())]


def _draw_place(rng: np.random.Generator, others: Sequence[Layout], crowding: float) -> tuple[float, float]:
    """A place in the activity belts, or beside another group. As ``crowding`` goes from 0 to 1, any place will do."""
    if others and rng.random() < _NEIGHBOUR_SHARE:
        neighbour = others[int(rng.integers(len(others)))]
        lon, lat = rng.normal((neighbour.lon, neighbour.lat), _NEIGHBOUR_SCATTER)
        return lon, lat
    anywhere = rng.random() < crowding
    lat = rng.uniform(0, _FURTHEST_LATITUDE) if anywhere else _draw(rng, _parameters()["latitude"])
    return rng.uniform(-_FURTHEST_LONGITUDE, _FURTHEST_LONGITUDE), float(rng.choice([-1, 1]) * lat)


def spread_groups(rng: np.random.Generator, names: Sequence[str | None], cycle: int) -> list[Layout]:
    """
    Draw groups, and spread them over the disc. One that finds no room is left out.

    Parameters
    ----------
    rng : `numpy.random.Generator`
        The source of chance.
    names : sequence of `str` or `None`
        Each group's class, or `None` for a spotless plage.
    cycle : `int`
        The solar cycle.
    """
    layouts: list[Layout] = []
    extents: list[np.ndarray] = []
    for name in names:
        for attempt in range(_MOST_TRIES):
            lon, lat = _draw_place(rng, layouts, crowding=attempt / 30)
            inside = abs(lon) < _FURTHEST_LONGITUDE and abs(lat) < _FURTHEST_LATITUDE
            if not (inside and are_apart(np.array([lon, lat, lon, lat]), extents)):
                continue
            layout = draw_group(rng, name, lon, lat, cycle) if name else draw_plage(rng, lon, lat, cycle)
            if np.abs(layout.extent).max() < _FURTHEST_LONGITUDE and are_apart(layout.extent, extents):
                layouts.append(layout)
                extents.append(layout.extent)
                break
    return layouts
