"""``sunpy-features report``."""

import tempfile
from pathlib import Path
from typing import Any

import sunpy_features
from sunpy_features.cli.archive import exit_status
from sunpy_features.cli.options import EXIT_STATUS, Commands, add_command, add_detector, add_output_options
from sunpy_features.cli.saved import is_saved_result, read_groups
from sunpy_features.core.errors import InputError

_TABLE_FORMATS, _PAGE_FORMATS = (".ecsv", ".csv", ".fits"), (".html", ".htm")
_LISTING_FORMAT = ".txt"
_RUN_OPTIONS = ("white_light", "workers")


def add_parser(commands: Commands) -> None:
    """Add the command to ``commands``."""
    parser = add_command(commands, "report", _run, "list sunspot groups with NOAA's numbers and their flare chances")
    parser.epilog = f"The flare chances are for research, not for operations. {EXIT_STATUS}"
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="images, or catalogues that `sunspots` has saved")
    parser.add_argument(
        "-o",
        "--output",
        help="a table of every frame (.ecsv, .csv, .fits), or one frame as a page (.html) or a listing (.txt); "
        "by default the listing is printed",
    )
    parser.add_argument("--summaries", nargs="+", metavar="SRS", help="NOAA's summaries: files, archives or folders")
    parser.add_argument("--flares", nargs="+", metavar="EVENTS", help="NOAA's event lists, likewise")
    parser.add_argument("--labels", type=float, metavar="HOURS", help="add the flares of the next 24 or 48 hours")
    parser.add_argument("--totals", action="store_true", help="give each day's totals in place of the groups")
    parser.add_argument(
        "--time", help="for a page or a listing, show the last frame up to this time (default: the last)"
    )
    parser.add_argument("--title", help="the page's heading")
    parser.add_argument("--white-light", action="store_true", help="use the continua alone")
    parser.add_argument("-j", "--workers", type=int, metavar="N", help="local processes (default: one a core, up to 8)")
    add_detector(parser, "sunspots")
    add_output_options(parser)


def _run(
    inputs: list[str],
    *,
    output: str | None = None,
    summaries: Any = None,
    flares: Any = None,
    labels: Any = None,
    totals: bool = False,
    time: str | None = None,
    title: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **detector: Any,
) -> int:
    import astropy.units as u

    from sunpy_features import sunspots
    from sunpy_features.io.atomic import atomic_path
    from sunpy_features.sunspots.report.listing import as_limit
    from sunpy_features.sunspots.report.table import check_sources

    # All that can be refused is refused before the images are worked on.
    path = None if output is None else Path(output).expanduser()
    suffix = _check_output(path, overwrite, totals, {"time": time, "title": title, "labels": labels, "flares": flares})
    labels = None if labels is None else labels * u.h
    check_sources(summaries, flares, labels)
    as_limit(time)
    summaries = None if summaries is None else sunspots.read_srs(_read_if_table(summaries))
    flares = None if flares is None else sunspots.read_flares(_read_if_table(flares))

    saved = all(is_saved_result(Path(name).expanduser()) for name in inputs)
    if saved and detector:
        option = next(iter(detector)).replace("_", "-")
        raise InputError(f"A catalogue is classified already. Drop --{option}, or give the images.")
    groups, status = (read_groups(inputs), 0) if saved else _find_groups(inputs, progress, detector)
    if groups is None:
        return status

    if totals:
        table = sunspots.daily_totals(groups, summaries)
    else:
        table = sunspots.region_report(groups, summaries, flares, labels=labels)
    if path is None:
        print("\n".join(table.pformat(max_width=-1)) if totals else sunspots.region_listing(table, time).rstrip())
        return status
    if suffix in _PAGE_FORMATS:
        groups = groups if saved else _with_images(groups, table, time, detector)
        heading = {} if title is None else {"title": title}
        sunspots.write_report_page(table, path, groups=groups, time=time, overwrite=overwrite, **heading)
    elif suffix == _LISTING_FORMAT:
        with atomic_path(path, overwrite=overwrite) as draft:
            draft.write_text(sunspots.region_listing(table, time), encoding="utf-8")
    else:
        sunpy_features.io.write(table, path, overwrite=overwrite)
    print(f"Wrote {path}")
    return status


def _check_output(path: Path | None, overwrite: bool, totals: bool, options: dict[str, Any]) -> str:
    """Refuse an output that can't be written, or options that it would ignore. Returns its ending."""
    from sunpy_features.io.atomic import refuse_existing

    suffix = _LISTING_FORMAT if path is None else path.suffix.lower()
    formats = _TABLE_FORMATS if totals else (*_TABLE_FORMATS, *_PAGE_FORMATS, _LISTING_FORMAT)
    if path is not None:
        if suffix not in formats:
            raise InputError(f"Can't write {path.name}. End its name in {' or '.join(formats)}.")
        if not path.resolve().parent.is_dir():
            raise InputError(f"The folder {path.parent} doesn't exist. Create it first.")
        if not overwrite:
            refuse_existing(path)
    used: tuple[str, ...]
    if totals:
        form, used = "The table of totals", ()
    elif suffix in _TABLE_FORMATS:
        form, used = "A table of every frame", ("flares", "labels")
    elif suffix in _PAGE_FORMATS:
        form, used = "A page", ("flares", "labels", "time", "title")
    else:
        form, used = "A listing", ("time",)
    if unused := [name for name, value in options.items() if value is not None and name not in used]:
        raise InputError(f"{form} has no use for --{unused[0]}. Drop it, or choose another output.")
    return suffix


def _read_if_table(paths: list[str]) -> Any:
    """NOAA's reports may have been saved as tables."""
    if all(is_saved_result(Path(name).expanduser()) for name in paths):
        return sunpy_features.io.concatenate(map(sunpy_features.read, paths))
    return paths


def _find_groups(inputs: list[str], progress: bool, detector: dict[str, Any]) -> tuple[Any, int]:
    with tempfile.TemporaryDirectory() as folder:
        run = sunpy_features.process_archive("sunspots", inputs, Path(folder, "a.asdf"), progress=progress, **detector)
        return None if run.output is None else sunpy_features.read(run.output), exit_status(run)


def _with_images(catalogues: list[Any], report: Any, time: str | None, detector: dict[str, Any]) -> list[Any]:
    """The catalogues of the page's frame, made again, as a run keeps no images. Those of a cube stay as they are."""
    from sunpy_features.io.frames import utc_times
    from sunpy_features.sunspots.report.listing import one_frame

    frame = one_frame(report, time)[0]
    options = {name: value for name, value in detector.items() if name not in _RUN_OPTIONS}
    shown = []
    for groups in catalogues:
        if utc_times(groups.time) == frame:
            files = groups.meta["files"]
            find = sunpy_features.detect_sunspot_groups if len(files) == 1 else sunpy_features.classify_sunspot_groups
            shown.append(find(*files, **options) if all(Path(name).is_file() for name in files) else groups)
    return shown
