"""Figures of bright points' velocities, diffusion, sizes and lifetimes. Each function is a result's ``plot``."""

import astropy.units as u
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from scipy import stats

from sunpy_features.mbp.statistics.diffusion import Diffusion
from sunpy_features.mbp.statistics.estimates import Estimate
from sunpy_features.mbp.statistics.lifetimes import Lifetimes
from sunpy_features.mbp.statistics.sizes import SizeDistribution
from sunpy_features.mbp.statistics.velocities import StepVelocities, VelocitySpectrum
from sunpy_features.plotting.style import BLUE, ORANGE, axes_or_current

__all__ = ["plot_diffusion", "plot_lifetimes", "plot_sizes", "plot_spectrum", "plot_velocities"]

_NOISE = {"color": "0.4", "linestyle": ":"}
_HISTOGRAM = {"density": True, "color": BLUE, "alpha": 0.6}
_BAND = {"color": BLUE, "alpha": 0.25, "linewidth": 0}


def plot_velocities(result: StepVelocities, ax: Axes | None) -> Axes:
    """Draw the measured speeds of ``result`` on ``ax``, with the Rayleigh distribution of the corrected ones."""
    ax = axes_or_current(ax)
    speeds = result.steps["speed"].value
    edges = ax.hist(speeds, "sqrt", label=f"{len(speeds)} steps, as measured", **_HISTOGRAM)[1]
    if (rms := result.rms_speed.value.value) > 0:
        curve = np.linspace(0, edges[-1], 200)
        label = f"Rayleigh, less noise: mean {_text(result.mean_speed)}"
        ax.plot(curve, stats.rayleigh.pdf(curve, scale=rms / np.sqrt(2)), color=ORANGE, label=label)
    ax.axvline(result.noise.value, label="Noise (rms)", **_NOISE)
    return _finish(ax, "Speed [km/s]", "Probability density [s/km]", headroom=True)


def plot_spectrum(result: VelocitySpectrum, ax: Axes | None) -> Axes:
    """Draw the power of ``result`` on ``ax``, and the noise that was subtracted."""
    ax = axes_or_current(ax)
    frequency, power, error = (part.value[1:] for part in (result.frequency, *result.power))
    ax.plot(frequency, power, color=BLUE, label="Noise subtracted")
    ax.fill_between(frequency, power - error, power + error, **_BAND)
    ax.plot(frequency, result.noise.value[1:], label="Noise", **_NOISE)
    _logarithmic(ax)
    return _finish(ax, "Frequency [mHz]", "Velocity power [km² s⁻² Hz⁻¹]")


def plot_diffusion(result: Diffusion, ax: Axes | None) -> Axes:
    """Draw the mean squared displacement of ``result`` on ``ax``, with its power law."""
    ax = axes_or_current(ax)
    lag, (mean, error) = result.lag.value, result.squared_displacement
    ax.errorbar(lag, mean.value, error.value, fmt="o", markersize=4, color=BLUE, label="Noise subtracted")
    if np.isfinite(index := result.index.value.value):
        reference = result.reference_lag.value
        law = 4 * result.coefficient.value.value * reference / index * (lag / reference) ** index
        label = f"γ = {result.index}\nK({reference:g} s) = {_text(result.coefficient)}"
        ax.plot(lag, law, color=ORANGE, label=label)
    ax.plot(lag, result.noise.value, label="Noise", **_NOISE)
    _logarithmic(ax)
    return _finish(ax, "Lag [s]", "Mean squared displacement [km²]")


def plot_lifetimes(result: Lifetimes, ax: Axes | None) -> Axes:
    """Draw the survival curve of ``result`` on ``ax``."""
    ax = axes_or_current(ax)
    age, survival, error = (part.value for part in (result.age, *result.survival))
    label = f"{result.complete} complete tracks, {result.truncated} truncated"
    ax.step(age, survival, where="post", color=BLUE, label=label)
    ax.fill_between(age, survival - error, survival + error, step="post", **_BAND)
    ax.axvline(result.mean.value.value, color=ORANGE, label=f"Mean {_text(result.mean)}")
    ax.set(xlim=(0, None), ylim=(0, 1))
    return _finish(ax, "Age [s]", "Share that survives", headroom=True)


def plot_sizes(result: SizeDistribution, ax: Axes | None) -> Axes:
    """Draw the histogram of ``result`` on ``ax``, with its log-normal fit."""
    ax = axes_or_current(ax)
    sizes = result.sizes.value
    edges = ax.hist(sizes, "sturges", label=f"{len(sizes)} sizes", **_HISTOGRAM)[1]
    curve = np.linspace(edges[0], edges[-1], 200)
    fit = stats.lognorm(result.sigma.value.value, scale=result.median.value.value)
    label = f"Log-normal: median {_text(result.median)}\nσ = {result.sigma}"
    ax.plot(curve, fit.pdf(curve) / fit.sf(result.minimum.value), color=ORANGE, label=label)
    name = result.column.replace("_", " ").capitalize()
    name += "" if result.sizes.unit == u.one else f" [{result.sizes.unit:unicode}]"
    return _finish(ax, name, "Probability density", headroom=True)


def _text(estimate: Estimate) -> str:
    return f"{Estimate(estimate.value.value * u.one, estimate.error.value * u.one)} {estimate.value.unit:unicode}"


def _logarithmic(ax: Axes) -> None:
    ax.set(xscale="log", yscale="log")
    # The default labels run into each other over the one decade or so that a series spans.
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    ax.xaxis.set_major_formatter("{x:g}")


def _finish(ax: Axes, xlabel: str, ylabel: str, headroom: bool = False) -> Axes:
    if headroom:  # for the legend
        ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend(fontsize="small", framealpha=1)
    return ax
