"""The options that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any

#: What `argparse.ArgumentParser.add_subparsers` returns.
type Commands = argparse._SubParsersAction[argparse.ArgumentParser]

EXIT_STATUS = "Exit status: 0 if all went well, 1 if some files failed, 2 if nothing could be done."
#: Each detector's methods, the default first.
METHODS = {"mbps": ["transcnn", "laplacian"], "sunspots": ["combined", "cornernet", "rules"]}


def add_command(commands: Commands, name: str, run: Callable[..., int], summary: str) -> argparse.ArgumentParser:
    """
    Add a command.

    Parameters
    ----------
    commands : subparsers
    name : `str`
    run : callable
        Takes the options as keywords, and returns the exit status. An option that isn't given is left out, so that
        each default stands once: in the function that takes it.
    summary : `str`
        One line for ``--help``.

    Returns
    -------
    `argparse.ArgumentParser`
        For the command's options.
    """
    parser = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    parser.set_defaults(run=run)
    return parser


def add_kinds(commands: Commands, name: str, summary: str) -> Commands:
    """
    Add a command that is followed by ``mbps`` or ``sunspots``.

    Parameters
    ----------
    commands : subparsers
    name, summary : `str`
        As in `add_command`.

    Returns
    -------
    subparsers
        To pass to `add_command` for each kind.
    """
    return commands.add_parser(name, help=summary, description=summary).add_subparsers(required=True)


def add_detector(parser: argparse.ArgumentParser, kind: str) -> None:
    """
    Add a detector's own options, under the names of its keywords.

    Parameters
    ----------
    parser : `argparse.ArgumentParser`
    kind : {"mbps", "sunspots"}
    """
    parser.add_argument("--method", choices=METHODS[kind], help=f"(default: {METHODS[kind][0]})")
    parser.add_argument("--weights", help="a .safetensors file, or a URL ending in #sha256=HASH")
    parser.add_argument("--threshold", type=float, help="the least score that counts, from 0 to 1")
    add_device(parser)
    if kind == "mbps":
        add_scale(parser)
    else:
        fields = ["line-of-sight", "radial"]
        parser.add_argument("--field", choices=fields, help="what the magnetograms hold (default: as their files say)")


def add_scale(parser: argparse.ArgumentParser) -> None:
    """Add ``--scale`` to ``parser``. It arrives as a Quantity."""
    parser.add_argument("--scale", type=arcsec, metavar="ARCSEC", help="the size of a pixel, for files that give none")


def add_device(parser: argparse.ArgumentParser) -> None:
    """Add ``--device`` to ``parser``."""
    parser.add_argument("--device", help="cpu, cuda or mps (default: a GPU if there is one)")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--overwrite`` and ``--quiet`` to ``parser``. They arrive as ``overwrite`` and ``progress``."""
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    parser.add_argument("-q", "--quiet", dest="progress", action="store_false", help="show no progress bar")


def arcsec(text: str) -> Any:
    """The pixel scale that ``text`` gives. argparse names this function when it is not a number."""
    import astropy.units as u

    return float(text) * u.arcsec / u.pix
