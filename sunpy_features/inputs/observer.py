"""Where an image was taken from, and how large the Sun is, checked against what is possible."""

import math
from typing import Any

import sunpy.map
from sunpy.map.sources import MDIMap

from sunpy_features.core.errors import InputError
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.ephemeris import AU, SOLAR_RADIUS, carrington_offset, earth_position
from sunpy_features.inputs.keywords import Header, assuming, is_from, source_class
from sunpy_features.inputs.times import header_time

__all__ = ["OBSERVER_KEYS", "settle_observer"]

_MDI_KEYS = {"obs_l0", "obs_b0", "obs_dist"}
#: The keywords that place an observer.
OBSERVER_KEYS = {"hgln_obs", "hglt_obs", "crln_obs", "crlt_obs", "dsun_obs", *_MDI_KEYS}
# From inside Parker Solar Probe's closest pass to beyond Ulysses' aphelion.
_DISTANCES = 0.04 * AU, 6 * AU
# Published radii differ by 0.1%. Users raise RSUN_REF to the height of the corona, but these features lie below it.
_RADII = 0.99 * SOLAR_RADIUS, 1.01 * SOLAR_RADIUS
# What a length may have been given in by mistake: metres, km, Mm, cm, au and solar radii.
_UNITS_IN_METRES = 1, 1e3, 1e6, 1e-2, AU, SOLAR_RADIUS
# The distance and the apparent radius should agree to the first fraction, and contradict each other past the second.
_AGREEMENT, _CONTRADICTION = 0.005, 0.02
_MOST_STRAY = 1  # degree: two hours of rotation. SOHO strays 0.3° from the Earth's direction
_NEAR_EARTH = 0.015  # as a fraction of its distance; SOHO is 0.01 nearer the Sun


def settle_observer(header: Header) -> tuple[Header, dict[str, Any]]:
    """
    Give a header a possible observer and solar radius.

    Parameters
    ----------
    header : `dict`
        With a date.

    Returns
    -------
    header : `dict`
    corrections : `dict`
        For each keyword that was replaced, its old value and its new.
    """
    is_mdi = header.keys() >= _MDI_KEYS and source_class(header) is MDIMap
    if is_mdi and _DISTANCES[0] < header["obs_dist"] * AU < _DISTANCES[1]:  # as sunpy's class reads them
        header = header | {
            "crln_obs": header["obs_l0"],
            "crlt_obs": header["obs_b0"],
            "dsun_obs": header["obs_dist"] * AU,
        }
        header = {key: value for key, value in header.items() if key not in ("hgln_obs", "hglt_obs")}
    header = {key: value for key, value in header.items() if key not in _MDI_KEYS}
    settled = _checked_against_date(_with_direction(header | _distance(header)))
    radius = _in_metres(header.get("rsun_ref"), _RADII)
    if radius is None:
        arcsec = header.get("rsun_obs", header.get("solar_r", header.get("radius")))
        apparent = settled["dsun_obs"] * math.sin(math.radians(arcsec / 3600)) if isinstance(arcsec, float | int) else 0
        is_possible = abs(apparent / SOLAR_RADIUS - 1) < _CONTRADICTION
        radius = apparent if is_possible else SOLAR_RADIUS
    if is_from(header, "GONG") and "semidiam" in header and "rsun_ref" not in header:
        radius = settled["dsun_obs"] * math.sin(header["semidiam"])
    settled["rsun_ref"] = radius
    replaced = [
        key for key in ("dsun_obs", "rsun_ref", "crln_obs", "crlt_obs") if key in header and header[key] != settled[key]
    ]
    return settled, {key: [header[key], settled[key]] for key in replaced}


def _in_metres(length: float | None, limits: tuple[float, float]) -> float | None:
    """A length, in whichever unit makes it possible."""
    possible = (length * unit for unit in _UNITS_IN_METRES if length and limits[0] < length * unit < limits[1])
    return next(possible, None)


def _earth_distance(header: Header) -> float:
    return float(earth_position(header_time(header)).distance)


def _distance(header: Header) -> Header:
    """DSUN_OBS, from itself or from the Sun's apparent radius; nothing if the header gives neither."""
    stated = _in_metres(header.get("dsun_obs"), _DISTANCES)
    arcsec = header.get("rsun_obs", header.get("rsun_arc"))
    apparent = SOLAR_RADIUS / math.sin(math.radians(arcsec / 3600)) if arcsec else 0
    if not _DISTANCES[0] < apparent < _DISTANCES[1]:
        if stated is None and "dsun_obs" in header:
            if not is_from(header, "HMI"):
                raise InputError(
                    f"DSUN_OBS = {header['dsun_obs']:.3g} is no possible distance from the Sun. "
                    "Set it to the observer's distance in metres, or delete it for the Earth's."
                )
            stated = _earth_distance(header)  # as in Helioviewer's files of 2010
        return {} if stated is None else {"dsun_obs": stated}
    if stated is None or abs(stated / apparent - 1) < _AGREEMENT:
        return {"dsun_obs": stated or apparent}
    earth = _earth_distance(header)
    nearer = min(stated, apparent, key=lambda distance: abs(distance - earth))
    if abs(nearer / earth - 1) < _NEAR_EARTH and not is_from(header, "PHI"):
        return {"dsun_obs": nearer}
    if abs(stated / apparent - 1) > _CONTRADICTION:
        raise InputError(
            f"DSUN_OBS puts the observer {stated / AU:.3f} au from the Sun, but the Sun's radius of {arcsec:.0f}″ "
            f"puts it at {apparent / AU:.3f} au. Correct DSUN_OBS or RSUN_OBS."
        )
    return {"dsun_obs": stated}


def _checked_against_date(header: Header) -> Header:
    """
    Doubt a Carrington position that the Earth didn't have at that date, if the observer is as far away as the Earth.

    Either may be the wrong one. A view of the disc from HMI or MDI is put right, as they never left the Earth's side.
    """
    if {"hgln_obs", "hglt_obs"} <= header.keys() or is_from(header, "PHI"):
        return header
    time = header_time(header)
    earth = earth_position(time)
    position = {"crln_obs": carrington_offset(time, header["dsun_obs"]), "crlt_obs": float(earth.lat)}
    is_wrong = any(abs(sphere.wrap_degrees(header[key] - right)) > _MOST_STRAY for key, right in position.items())
    if not is_wrong or abs(header["dsun_obs"] / earth.distance - 1) > 2 * _NEAR_EARTH:
        return header
    is_known = (is_from(header, "HMI") or is_from(header, "MDI")) and str(header.get("ctype1")).startswith("HPLN")
    return assuming(header | position if is_known else header, "viewpoint")


def _with_direction(header: Header) -> Header:
    """Fill in what the header leaves out of the observer's position from the Earth's."""
    pairs = ("hgln_obs", "hglt_obs"), ("crln_obs", "crlt_obs")
    has_direction = any(lon in header and lat in header for lon, lat in pairs)
    if has_direction and "dsun_obs" in header:
        return header
    time = header_time(header)
    earth = earth_position(time)
    distance = header.get("dsun_obs", float(earth.distance))
    filled = {"dsun_obs": distance}
    if not has_direction:
        lon = header["crln_obs"] - carrington_offset(time, distance) if "crln_obs" in header else 0
        filled["hgln_obs"] = header.get("hgln_obs", float(sphere.wrap_degrees(lon)))
        filled["hglt_obs"] = header.get("hglt_obs", header.get("crlt_obs", float(earth.lat)))
    if source_class(header).observer_coordinate is not sunpy.map.GenericMap.observer_coordinate:
        return header | filled  # the class knows its telescope's site
    is_elsewhere = abs(distance / earth.distance - 1) > 2 * _NEAR_EARTH or is_from(header, "PHI")
    return assuming(header | filled, "viewpoint" if is_elsewhere else "observer")
