"""``sunpy-features track``."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import sunpy_features
from sunpy_features.cli.archive import exit_status
from sunpy_features.cli.options import Commands, add_command, add_detector, add_kinds, add_output_options
from sunpy_features.core.errors import InputError

_TABLES = (".ecsv", ".fits", ".csv")
_ALIGN = {"full": True, "shift": "shift", "wcs": "wcs", "none": False}
_UNITS = {"cadence": "s", "max_gap": "s", "max_speed": "km/s"}


def add_parser(commands: Commands) -> None:
    """Add the command to ``commands``."""
    kinds = add_kinds(commands, "track", "follow features through a series")
    mbps = add_command(kinds, "mbps", _track_mbps, "track magnetic bright points")
    _add_common(mbps, "mbps", "frames, a cube file")
    mbps.add_argument("--cadence", type=float, metavar="SECONDS", help="for frames with no times of their own")
    mbps.add_argument("--max-gap", type=float, metavar="SECONDS", help="the longest time between two sightings")
    mbps.add_argument("--max-speed", type=float, metavar="KM/S", help="the fastest that a point may move")
    mbps.add_argument("--align", choices=_ALIGN, help="what to remove (default: full, the shift and the distortion)")
    sunspots = add_command(kinds, "sunspots", _track_sunspots, "track sunspot groups")
    _add_common(sunspots, "sunspots", "continua and magnetograms")
    sunspots.add_argument("--summaries", nargs="+", metavar="SRS", help="NOAA's, to number the tracks")


def _add_common(parser: argparse.ArgumentParser, kind: str, images: str) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=f"{images}, folders, patterns, or .asdf catalogues")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the tracks: .asdf, .ecsv, .csv or .fits")
    parser.add_argument("--history", type=Path, metavar="TABLE", help="also write a row for each sighting")
    parser.add_argument("--events", type=Path, metavar="TABLE", help="also write a row for each merge or split")
    add_detector(parser, kind)
    add_output_options(parser)


class _Outputs:
    """The files to write, taken out of a command's options and checked before the long work starts."""

    def __init__(self, options: dict[str, Any]) -> None:
        from sunpy_features.io.atomic import refuse_existing

        self.overwrite = options.pop("overwrite", False)
        self.paths = {
            name: options.pop(name).expanduser() for name in ("output", "history", "events") if name in options
        }
        if len({path.resolve() for path in self.paths.values()}) < len(self.paths):
            raise InputError("--output, --history and --events must name different files.")
        for name, path in self.paths.items():
            endings = (".asdf", *_TABLES) if name == "output" else _TABLES
            if path.suffix.lower() not in endings:
                raise InputError(f"--{name} must end in {' or '.join(endings)}, not {path.name}.")
            if not path.parent.is_dir():
                raise InputError(f"The folder {path.parent} doesn't exist. Create it first.")
            if not self.overwrite:
                refuse_existing(path)

    def refuse_replacing(self, inputs: list[Path]) -> None:
        if both := {path.resolve() for path in self.paths.values()} & {path.resolve() for path in inputs}:
            raise InputError(f"{both.pop()} is among the inputs. Write the tracks elsewhere.")

    def write(self, tracks: Any) -> None:
        for name, path in self.paths.items():
            result = tracks if name == "output" else getattr(tracks, name)
            sunpy_features.io.write(result, path, overwrite=self.overwrite)
        print(f"Wrote {len(tracks)} tracks from {len(tracks.catalogues)} frames to {self.paths['output']}")


def _find(inputs: list[str], outputs: _Outputs, pictures: bool) -> tuple[list[Path], bool]:
    """The input files, and whether they are catalogues."""
    from sunpy_features.inputs.files import find_images

    files = find_images(inputs, pictures=pictures)
    outputs.refuse_replacing(files)
    catalogues = [path for path in files if path.suffix.lower() == ".asdf"]
    if 0 < len(catalogues) < len(files):
        raise InputError("Give either images or .asdf catalogues, not both.")
    return files, bool(catalogues)


def _track_mbps(inputs: list[str], progress: bool = True, **options: Any) -> int:
    import astropy.units as u
    from tqdm.auto import tqdm

    from sunpy_features.inputs.series import iter_frames

    outputs = _Outputs(options)
    options |= {name: options[name] * u.Unit(unit) for name, unit in _UNITS.items() if name in options}
    if "align" in options:
        options["align"] = _ALIGN[options["align"]]
    files, are_catalogues = _find(inputs, outputs, pictures="scale" in options)
    series: Any = files
    if not are_catalogues:
        frames = iter_frames(files, scale=options.pop("scale", None), sort="cadence" not in options)
        series = iter(tqdm(frames, unit="frame", disable=None if progress else True))
    tracks = sunpy_features.track_mbps(series, **options)
    outputs.write(tracks)
    if bad := tracks.meta["bad_seeing_frames"]:
        print(f"Bridged {len(bad)} frames of bad seeing, counting from 0: {', '.join(map(str, bad))}")
    return 0


def _track_sunspots(inputs: list[str], summaries: Any = None, progress: bool = True, **options: Any) -> int:
    from sunpy_features.core.tracks import read_catalogues

    outputs = _Outputs(options)
    summaries = None if summaries is None else sunpy_features.sunspots.read_srs(summaries)
    files, are_catalogues = _find(inputs, outputs, pictures=False)
    if are_catalogues and options:
        raise InputError(f"A catalogue is classified already. Drop --{next(iter(options))}, or give the images.")
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        if not are_catalogues:
            classified = Path(folder, "groups.asdf")
            report = sunpy_features.process_archive("sunspots", files, classified, progress=progress, **options)
            status, files = exit_status(report), [classified]
            if report.output is None:
                return status
        groups = list(read_catalogues(files, sunpy_features.SunspotGroups))
    outputs.write(sunpy_features.track_sunspot_groups(groups, summaries=summaries))
    return status
