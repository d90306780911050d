"""What the commands that run a detector over many files have in common."""

import argparse
import sys
from functools import partial
from typing import Any

import sunpy_features
from sunpy_features.cli.options import EXIT_STATUS, Commands, add_command, add_detector, add_output_options


def add_archive_command(commands: Commands, kind: str, summary: str) -> argparse.ArgumentParser:
    """
    Add a command that calls `~sunpy_features.process_archive`.

    Parameters
    ----------
    commands : subparsers
    kind : {"mbps", "sunspots"}
    summary : `str`
        One line for ``--help``.
    """
    parser = add_command(commands, kind, partial(_run, kind), summary)
    parser.epilog = f"After a failure or a kill, the same command does only what is left. {EXIT_STATUS}"
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders or glob patterns")
    parser.add_argument("-o", "--output", required=True, help="the catalogue: .ecsv, .csv, .fits or .asdf")
    parser.add_argument("--overlays", metavar="FOLDER", help="also save a picture of each frame with its outlines")
    parser.add_argument("--masks", metavar="FOLDER", help="also save a FITS image of each frame's labels")
    add_detector(parser, kind)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-j", "--workers", type=int, metavar="N", help="local processes (default: one a core, up to 8)")
    where.add_argument("--scheduler", dest="client", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_output_options(parser)
    return parser


def exit_status(report: Any) -> int:
    """
    Print what a run passed over, and return its exit status.

    Parameters
    ----------
    report : `~sunpy_features.batch.archive.ArchiveReport`
    """
    if report.unused:
        kinds = "spare magnetograms, other observables, masks, cutouts or second copies"
        print(f"{len(report.unused)} files were passed over as {kinds}, such as {report.unused[0]}", file=sys.stderr)
    if report.white_light:
        print("The continua were used alone, so there are no Mount Wilson classes and no fluxes", file=sys.stderr)
    if report.failed:
        print(f"{len(report.failed)} files failed:", file=sys.stderr)
    for path, reason in report.failed.items():
        print(f"  {path}: {reason}", file=sys.stderr)
    if report.output is None:
        return 2
    return 1 if report.failed else 0


def _run(kind: Any, **options: Any) -> int:
    from sunpy_features.batch.pool import import_for_good

    import_for_good("sunpy_features.batch.archive")
    report = sunpy_features.process_archive(kind, **options)
    if report.output:
        resumed = f" ({report.resumed} from an earlier run)" if report.resumed else ""
        print(f"Wrote {report.features} features from {report.frames} frames{resumed} to {report.output}")
    return exit_status(report)
