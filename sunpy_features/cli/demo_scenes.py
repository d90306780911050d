"""What the demo shows."""

import textwrap
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable
from matplotlib.figure import Figure

from sunpy_features import SunspotGroups, classify_sunspot_groups, detect_mbps, track_mbps
from sunpy_features.core import load_image
from sunpy_features.core.geometry import sphere
from sunpy_features.data import REGISTRY, cache_dir, fetch
from sunpy_features.data.download import file_hash
from sunpy_features.io.atomic import atomic_path, refuse_existing
from sunpy_features.mbp import simulate_granulation
from sunpy_features.plotting.demo import draw_beside_truth, draw_tracked
from sunpy_features.sunspots import region_listing, region_report, write_report_page
from sunpy_features.sunspots.simulate.camera import Camera
from sunpy_features.sunspots.simulate.disc import SimulatedSun, observe
from sunpy_features.sunspots.simulate.model import draw_group, draw_plage

__all__ = ["Demo", "samples_are_cached", "simulated_disc"]

# Each class, longitude and latitude. The complex groups are near disc centre, where their close-ups show the most.
_GROUPS = [
    ("alpha", -42, 17),
    ("beta", 40, 13),
    ("beta", -38, -16),
    ("beta-gamma", 2, 16),
    ("beta-gamma-delta", 12, -14),
]
_PLAGES = [(-18, 27), (48, -20)]
_CYCLE, _SIZE, _DATE = 24, 1024, "2014-01-01"
_SAME_PLACE = 3  # degrees between a group and its truth
_DISC = "mdi_20020331_continuum.fits", "mdi_20020331_magnetogram.fits"
_SHARP = "hmi_ar11158_continuum.fits", "hmi_ar11158_magnetogram.fits"
_SUMMARY = "20110215SRS.txt"
_GST, _GST_SCALE = "gst_tio.png", 0.034 * u.arcsec / u.pix
_FILES = "sunspot_groups.png", "delta_group.png", "report.html", "bright_points.png", "bright_point_tracks.png"


def samples_are_cached() -> bool:
    """Whether the real scenes can be shown with no download."""
    paths = [cache_dir() / name for name in (*_DISC, *_SHARP, _SUMMARY, _GST)]
    return all(path.is_file() and file_hash(path) == REGISTRY[path.name].sha256 for path in paths)


def simulated_disc(seed: int) -> SimulatedSun:
    """The demo's Sun. The ``seed`` draws the groups and the noise, but not the groups' classes or places."""
    rng = np.random.default_rng(seed)
    layouts = [draw_group(rng, *group, _CYCLE) for group in _GROUPS]
    layouts += [draw_plage(rng, *place, _CYCLE) for place in _PLAGES]
    return observe(rng, layouts, Camera(_SIZE, _DATE))


class Demo:
    """
    Print each detector's results, and save their pictures.

    Parameters
    ----------
    folder : `pathlib.Path`
    overwrite : `bool`
        Whether to replace the results that are in it.
    """

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        if not overwrite:
            for name in _FILES:
                refuse_existing(folder / name)

    def run(self, real: bool, seed: int) -> None:
        """Show the ``real`` samples, or scenes simulated from a ``seed``. The samples have no series to track."""
        series = simulate_granulation((288, 288), frames=12, seed=seed).maps
        if real:
            self._real_sunspots()
            _announce("Real data: GST TiO (BBSO/NJIT, through Yang et al. 2023)")
            points = detect_mbps(load_image(fetch(_GST)), scale=_GST_SCALE)
        else:
            self._simulated_sunspots(seed)
            _announce("SIMULATED granulation")
            points = detect_mbps(series[0])
        print(points)
        self._save(points.figure(), "bright_points.png")

        _announce(f"SIMULATED series of {len(series)} frames")
        tracks = track_mbps(series)
        print(tracks)
        self._save(draw_tracked(tracks, series[0].data), "bright_point_tracks.png")
        print(f"\nSaved in {self._folder}: {', '.join(_FILES)}")
        if not real:
            print("All of this is simulated. For real observations, run: sunpy-features demo --real")

    def _real_sunspots(self) -> None:
        _announce("Real data: SOHO/MDI (ESA and NASA)")
        groups = classify_sunspot_groups(*map(fetch, _DISC))
        print(groups)
        self._save(groups.figure(), "sunspot_groups.png")
        _announce("Real data: AR 11158 (NASA/SDO and the HMI science team; NOAA/SWPC's summary)")
        self._close_up_and_report(classify_sunspot_groups(*map(fetch, _SHARP)), "AR 11158", fetch(_SUMMARY))

    def _simulated_sunspots(self, seed: int) -> None:
        _announce("SIMULATED disc")
        continuum, magnetogram, truth = simulated_disc(seed)
        groups = classify_sunspot_groups(continuum, magnetogram)
        print(groups)
        print(f"{_count_right(groups, truth)} of {len(truth)} groups came back with the class they were made with.")
        self._save(draw_beside_truth(groups, truth), "sunspot_groups.png")
        self._close_up_and_report(groups, "A simulated Sun")

    def _close_up_and_report(self, groups: SunspotGroups, title: str, summary: Path | None = None) -> None:
        delta = groups[int(groups.p_beta_gamma_delta.argmax())]
        print("\n" + textwrap.fill(f"Group {delta.id}. {delta.explain()}", 100))
        self._save(delta.figure(), "delta_group.png")
        report = region_report(groups, summary)
        print("\n" + region_listing(report))
        write_report_page(report, self._folder / "report.html", groups=groups, title=title, overwrite=self._overwrite)

    def _save(self, figure: Figure, name: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(self._folder / name, overwrite=self._overwrite) as draft:
            figure.savefig(draft, format="png", dpi=120)


def _announce(scene: str) -> None:
    print(f"\n== {scene} ==")


def _count_right(groups: Any, truth: QTable) -> int:
    ours, true = (sphere.coordinate_vectors(centers) for centers in (groups.center, truth["center"]))
    near = sphere.separation(true[:, None], ours) < _SAME_PLACE
    return int(np.sum(np.any(near & (np.asarray(truth["hale_class"])[:, None] == groups.hale_class), axis=1)))
