"""``sunpy-features evaluate``."""

import tempfile
from pathlib import Path
from typing import Any

import sunpy_features
from sunpy_features.cli.archive import exit_status
from sunpy_features.cli.labelled import add_images_and_masks, pair_with_masks
from sunpy_features.cli.options import Commands, add_command, add_detector, add_kinds
from sunpy_features.cli.saved import is_saved_result, read_groups
from sunpy_features.core.errors import InputError


def add_parser(commands: Commands) -> None:
    """Add the command to ``commands``."""
    kinds = add_kinds(commands, "evaluate", "score a method on your data")
    mbps = add_command(kinds, "mbps", _evaluate_mbps, "score bright points against masks")
    add_images_and_masks(mbps, required=True)
    add_detector(mbps, "mbps")
    sunspots = add_command(kinds, "sunspots", _evaluate_sunspots, "score sunspot groups against NOAA's regions")
    sunspots.add_argument("inputs", nargs="+", metavar="INPUT", help="images, or catalogues of their groups")
    sunspots.add_argument("--summaries", nargs="+", required=True, metavar="SRS", help="files, archives or folders")
    add_detector(sunspots, "sunspots")


def _evaluate_mbps(images: list[str], masks: list[str], **options: Any) -> int:
    from astropy.table import Table

    from sunpy_features.inputs.survey import list_frames

    rows = []
    for image_file, mask_file in pair_with_masks(images, masks):
        frames, truths = list_frames(image_file), list_frames(mask_file)
        if len(frames) != len(truths):
            raise InputError(f"{image_file} has {len(frames)} frames and its mask {len(truths)}. Give one for each.")
        for frame, truth in zip(frames, truths, strict=True):
            try:
                scores = sunpy_features.mbp.score_mbps(sunpy_features.detect_mbps(frame, **options), truth.load())
            except InputError as error:
                raise InputError(f"{frame}: {error}") from error
            rows.append({"image": Path(str(frame)).name} | scores._asdict())
    table = Table(rows)
    for column in table.columns.values():
        column.format = ".3f" if column.dtype.kind == "f" else None
    table.pprint_all()
    return 0


def _evaluate_sunspots(inputs: list[str], summaries: list[str], **options: Any) -> int:
    from sunpy_features import sunspots
    from sunpy_features.sunspots.frame_tables import frame_times

    regions = sunspots.read_srs(summaries)
    status = 0
    if all(is_saved_result(Path(name).expanduser()) for name in inputs):
        if options:
            raise InputError(f"A catalogue is classified already. Drop --{next(iter(options))}, or give the images.")
        groups = read_groups(inputs)
    else:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "groups.fits")
            status = exit_status(
                sunpy_features.process_archive("sunspots", inputs, output, white_light=False, **options)
            )
            if not output.exists():
                return status
            groups = sunpy_features.read(output)
    matches = sunspots.match_noaa(groups, regions, by="position")
    print(f"{len(frame_times(matches))} frames against NOAA's regions")
    print(sunspots.score_sunspot_groups(matches))
    return status
