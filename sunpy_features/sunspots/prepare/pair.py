"""A continuum and a magnetogram, checked and brought to one grid and to physical units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sunpy_features.core.errors import InputError
from sunpy_features.core.flags import Flag
from sunpy_features.core.geometry import sphere
from sunpy_features.core.geometry.grid import Grid
from sunpy_features.core.images import block_means, lattice
from sunpy_features.inputs.frame import Frame
from sunpy_features.inputs.limb import fit_to_limb
from sunpy_features.inputs.observables import Observable, read_observable
from sunpy_features.sunspots.prepare.coincidence import (
    DarkPixels,
    check_field,
    dark_pixels,
    find_shift,
    fits_better,
    has_polar_spots,
)
from sunpy_features.sunspots.prepare.flatten import LEAST_MU, flatten, is_lit
from sunpy_features.sunspots.prepare.register import align_field, align_shifted, has_same_pixels, mean_displacement
from sunpy_features.sunspots.prepare.resolution import search_factor

__all__ = ["Pair", "prepare_continuum", "prepare_pair"]

_COARSE, _TOO_COARSE = 0.3, 2.5  # heliographic degrees to a pixel: 5" and 42" from the Earth
_SAME_ROLL = 1  # degrees, which move the limb by 17"
_MOST_HIDDEN = 0.01  # of the lit disc: more than a planet or lost rows hide


@dataclass(frozen=True, eq=False)
class Pair:
    """What every sunspot method starts from."""

    #: The continuum's geometry.
    grid: Grid
    #: Float32 intensity, with the quiet Sun at 1. NaN off the disc and where pixels are missing.
    intensity: np.ndarray
    #: Float32 gauss, line-of-sight or radial as given. NaN where missing; off the disc it may hold anything.
    #: `None` for white light alone.
    field: np.ndarray | None
    #: The geometry that the magnetogram came with.
    field_grid: Grid | None = None
    #: The doubts that hold for everything found.
    flags: Flag = Flag(0)  # noqa: RUF009, as it is immutable
    #: ``"line-of-sight"``, ``"radial"``, or `None` if it is unknown or there is no field.
    field_kind: str | None = None

    @cached_property
    def binned_intensity(self) -> np.ndarray:
        """The intensity at the search resolution."""
        return block_means(self.intensity, search_factor(self.grid))

    @cached_property
    def binned_field(self) -> np.ndarray:
        """The field at the search resolution."""
        assert self.field is not None
        return block_means(self.field, search_factor(self.grid))


def prepare_continuum(continuum: Any) -> Pair:
    """
    Check and flatten a continuum that has no magnetogram.

    Parameters
    ----------
    continuum : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or path-like

    Returns
    -------
    `Pair`
    """
    light = read_observable(continuum, "map")
    if light.content.kind == "field":
        raise InputError("The map is a magnetogram. Pass a continuum or white-light image.")
    flags = _input_flags(light) | _resolution_flag(light.frame.grid)
    intensity = flatten(light.frame)
    return Pair(light.frame.grid, intensity, None, None, flags | _eclipse_flag(light.frame, intensity))


def prepare_pair(continuum: Any, magnetogram: Any, field: str | None = None) -> Pair:
    """
    Check a continuum and a magnetogram, given in either order, and bring them together.

    Parameters
    ----------
    continuum, magnetogram : `~sunpy.map.GenericMap`, `~ndcube.NDCube` or path-like
    field : {"line-of-sight", "radial"}, optional
        Which component the magnetogram holds. By default, what its header and its file's name say.

    Returns
    -------
    `Pair`
    """
    if field not in (None, "line-of-sight", "radial"):
        raise InputError(f"There is no field={field!r}. Choose 'line-of-sight' or 'radial'.")
    inputs = read_observable(continuum, "first map"), read_observable(magnetogram, "second map")
    light, magnetic = sorted(inputs, key=lambda each: each.content.kind == "field")
    if light.content.kind == magnetic.content.kind:
        kind = "magnetograms" if light.content.kind == "field" else "intensity images"
        raise InputError(f"Both maps are {kind}. Pass one continuum and one magnetogram.")
    flags = _input_flags(light) | _input_flags(magnetic) | _resolution_flag(light.frame.grid)
    grid, choices = light.frame.grid, _field_frames(light, magnetic)

    aligned = [align_field(choice, grid) for choice in choices]
    where = lattice(grid.shape)
    lit = _lit(light.frame)
    if not any(np.any(lit & np.isfinite(gauss[where])) for gauss in aligned):
        raise InputError("The continuum and the magnetogram don't overlap on the Sun. Pass two maps of one place.")
    intensity = flatten(light.frame, aligned[0])

    spots = dark_pixels(intensity, grid, choices[0].grid)
    component = field or magnetic.content.component
    best = int(len(choices) > 1 and fits_better(spots, aligned[1], aligned[0], component))
    gauss, field_grid, doubt = _register(spots, choices[best], aligned[best], grid, component)
    flags |= doubt
    if check_field(spots, gauss, component):
        flags |= Flag.UNCALIBRATED
    if gauss is not aligned[0]:
        intensity = flatten(light.frame, gauss)  # as the field tells which pixels are quiet
    flags |= _eclipse_flag(light.frame, intensity) | _resolution_flag(field_grid)
    # Of two headers that are rolled apart, either may be the wrong one.
    is_rolled = "matched_pixel_for_pixel" in field_grid.corrections and _roll(field_grid, grid) > _SAME_ROLL
    # A nominal continuum is flagged with each feature.
    if field_grid.nominal or is_rolled or has_polar_spots(spots, grid):
        flags |= Flag.NOMINAL_POSITION
    return Pair(grid, intensity, gauss, field_grid, flags, component)


def _register(
    spots: DarkPixels, field: Frame, gauss: np.ndarray, grid: Grid, component: str | None
) -> tuple[np.ndarray, Grid, Flag]:
    """Move a magnetogram under the spots from ``gauss``, where its header puts it. Its grid records the move."""
    field_grid, shift = field.grid, np.zeros(2)
    # One camera's two images match pixel for pixel, whatever is wrong with the scale, roll or pointing of one header.
    is_twin = field.data.shape == grid.shape and gauss is not field.data
    if is_twin and fits_better(spots, field.data, gauss, component):
        gauss, shift = field.data, -mean_displacement(field_grid, grid)
        if not has_same_pixels(field_grid, grid):
            field_grid = field_grid.rescaled(grid.degrees_per_pixel / field_grid.degrees_per_pixel)
        field_grid = field_grid.noting(matched_pixel_for_pixel=True)
        field = Frame(gauss, grid)
    further, tolerance, is_doubtful = find_shift(spots, gauss, component)
    if further.any():
        gauss, further = align_shifted(field, grid, further, tolerance)
        shift = shift + further
    if shift.any():
        arcsec = shift * grid.degrees_per_pixel * 3600 / (np.linalg.norm(grid.observer_vector) - 1)
        field_grid = field_grid.noting(
            shift_pixels=(-shift).round(1).tolist(), shift_arcsec=(-arcsec).round(1).tolist()
        )
    return gauss, field_grid, Flag.DOUBTFUL_REGISTRATION if is_doubtful else Flag(0)


def _roll(a: Grid, b: Grid) -> float:
    """The most degrees by which a pixel axis points differently in two grids."""
    axes = (sphere.normalise(grid.projection.pixel_scale_matrix.T) for grid in (a, b))
    return float(sphere.separation(*axes).max())


def _field_frames(light: Observable, magnetic: Observable) -> list[Frame]:
    """
    The magnetogram as it may be pointed, likeliest first.

    Its own edge is a crop's, and says nothing. If the continuum's header was wrong, so may the magnetogram's be.
    """
    frame, limb = magnetic.frame, light.limb
    if limb is None or limb.may_be_mask or frame.grid.is_heliographic:
        return [frame]
    sky = light.stated_grid.projection.pixel_to_world_values(*limb.center)
    center = np.ravel(frame.grid.projection.world_to_pixel_values(*sky))
    if not np.isfinite(center).all():
        return [frame]
    corrected = frame._replace(grid=fit_to_limb(frame.grid, limb._replace(center=center)))
    is_twin = frame.grid.instrument == light.stated_grid.instrument and np.allclose(center, limb.center, atol=1)
    return [corrected, frame] if is_twin else [frame, corrected]


def _resolution_flag(grid: Grid) -> Flag:
    if grid.degrees_per_pixel > _TOO_COARSE:
        raise InputError(
            f"A pixel covers {grid.degrees_per_pixel:.1f}° of the Sun, more than most spots. Pass maps at full size."
        )
    return Flag.LOW_RESOLUTION if grid.degrees_per_pixel > _COARSE else Flag(0)


def _input_flags(observable: Observable) -> Flag:
    doubts = {
        Flag.UNCALIBRATED: observable.is_uncalibrated,
        Flag.POOR_QUALITY: observable.is_poor,
        Flag.DOUBTFUL_SCALE: observable.limb is not None and observable.limb.may_be_mask,
    }
    return Flag(sum(flag for flag, holds in doubts.items() if holds))


def _lit(light: Frame) -> np.ndarray:
    """Which points of the image's lattice are on the searched disc, and have light."""
    where = lattice(light.grid.shape)
    return is_lit(light.data[where]) & (light.grid.mu_image(*where) > LEAST_MU)


def _eclipse_flag(light: Frame, intensity: np.ndarray) -> Flag:
    hidden = np.isnan(intensity[lattice(intensity.shape)][_lit(light)])
    return Flag.POOR_QUALITY if hidden.mean() > _MOST_HIDDEN else Flag(0)
