"""One frame of a region report, as a web page that needs no other file."""

import base64
import html
import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from matplotlib.figure import Figure

from sunpy_features.core.collection import counted
from sunpy_features.core.errors import InputError
from sunpy_features.core.tracks import Tracks
from sunpy_features.core.units import uSH
from sunpy_features.io.atomic import atomic_path
from sunpy_features.io.frames import time_column, utc_times
from sunpy_features.plotting.report_figures import chart_of_disc, close_up, numbered_disc
from sunpy_features.sunspots.catalogue import SunspotGroups
from sunpy_features.sunspots.frame_tables import sunspot_catalogues
from sunpy_features.sunspots.mount_wilson import HaleClass
from sunpy_features.sunspots.report.listing import one_frame, region_listing
from sunpy_features.sunspots.report.table import NOTICE

__all__ = ["write_report_page"]

_DPI, _JPEG_QUALITY = 100, 88
_UNKNOWN = "–"
# The page may run no script and fetch nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 1240px; margin: auto;
       padding: 1em 1.2em; overflow-wrap: anywhere }
h1 { margin-bottom: 0.1em } h3 { margin: 0; grid-column: 1 / -1 } a { color: #0062a3 }
img { display: block; max-width: 100%; margin: auto }
.notice { border-left: 4px solid #e69f00; background: #fff6e0; padding: 0.5em 0.8em }
.note { color: #57606a; font-size: 90% }
.wide, pre { overflow-x: auto } pre { background: #f6f8fa; padding: 0.8em }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 0.3em 0.6em; text-align: right; border-bottom: 1px solid #d8dee4; overflow-wrap: normal }
td { white-space: nowrap } thead th { border-bottom: 2px solid #57606a; vertical-align: bottom }
th:first-child, td:first-child, th:last-child, td:last-child { text-align: left }
article { display: grid; grid-template-columns: minmax(0, 1fr) 21em; gap: 0.6em 1.2em; align-items: start;
          border: 1px solid #d8dee4; border-radius: 6px; padding: 1em; margin: 1em 0; break-inside: avoid }
article.bare { grid-template-columns: minmax(0, 28em) }
article > p, article > details { grid-column: 1 / -1; margin: 0 }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.15em 0.9em; margin: 0 }
dt { color: #57606a } dd { margin: 0 } summary { cursor: pointer; color: #0062a3 }
@media (max-width: 800px) { article { grid-template-columns: minmax(0, 1fr) } }
"""
_TABLE_COLUMNS = (
    "Group",
    "Location",
    "Carrington longitude",
    "Mount Wilson",
    "McIntosh",
    "Area",
    "Growth in 24 h",
    "Spots",
    "Chance of C",
    "Chance of M",
    "Chance of X",
    "Flags",
)


def write_report_page(
    report: Table,
    path: str | os.PathLike[str],
    *,
    groups: Any = None,
    time: Any = None,
    title: str = "Sunspot region report",
    overwrite: bool = False,
) -> None:
    """
    Write one frame of a report as a web page: the disc, the table, and a card for each group.

    Parameters
    ----------
    report : `~astropy.table.Table`
        From `region_report`.
    path : path-like
    groups : `~sunpy_features.SunspotGroups`, list of them or `~sunpy_features.SunspotTracks`, optional
        Those of the report, for the pictures and the explanations. Without them, the disc is a chart.
    time : time-like, optional
        The last frame at or before this time is shown. By default, the last of all.
    title : `str`, optional
    overwrite : `bool`, optional
        Whether to replace a file that exists.
    """
    with atomic_path(Path(path).expanduser(), overwrite=overwrite) as draft:
        draft.write_text(_page(report, groups, time, title), encoding="utf-8", errors="backslashreplace")


def _page(report: Table, groups: Any, time: Any, title: str) -> str:
    frame, rows = one_frame(report, time)
    catalogues = _catalogues_at(groups, frame)
    sources = [_catalogue_of(row, catalogues) for row in rows]
    if len(catalogues) == 1:
        disc = numbered_disc(catalogues[0], rows)
    else:
        disc = chart_of_disc(rows, time_column(frame.reshape(1))[0])
    when = f"{frame.item():%Y-%m-%d %H:%M} UTC"
    instruments = sorted({catalogue.grid.instrument for catalogue in catalogues} - {""})
    totals = f"{counted(len(rows), 'group')}, {counted(int(rows['spot_count'].sum()), 'spot')}"
    totals += f", {rows['area'].sum().to_value(uSH):,.0f} μSH"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
{_element("title", f"{title}, {when}")}
<style>{_STYLE}</style>
</head>
<body>
{_element("h1", title)}
{_element("p", " · ".join([when, *instruments, totals]))}
<p class="notice">{html.escape(NOTICE)}</p>
{_image(disc, "The Sun, with each group marked")}
<h2>Groups</h2>
{_table(rows) if len(rows) else "<p>No sunspots were found.</p>"}
{"".join(_card(place, row, source) for place, (row, source) in enumerate(zip(rows, sources, strict=True)))}
<h2>As text</h2>
{_element("pre", region_listing(report, time))}
</body>
</html>
"""


def _catalogues_at(groups: Any, frame: np.datetime64) -> list[SunspotGroups]:
    if groups is None or isinstance(groups, Table):
        return []
    every: Iterable[Any] = sunspot_catalogues(groups.catalogues if isinstance(groups, Tracks) else groups)
    return [catalogue for catalogue in every if utc_times(catalogue.time) == frame]


def _catalogue_of(row: Any, catalogues: list[SunspotGroups]) -> SunspotGroups | None:
    """Cutouts of one time repeat each other's ids, so the place must agree too."""
    for catalogue in catalogues:
        if np.any((catalogue.id == row["id"]) & u.isclose(catalogue.lon, row["lon"], atol=0.01 * u.deg)):
            return catalogue
    if catalogues:
        raise InputError(f"The report's group at {row['location']} is not among `groups`. Give those it was made from.")
    return None


def _element(tag: str, text: object) -> str:
    """Every text goes through here or `html.escape`, so that none is read as markup."""
    return f"<{tag}>{html.escape(str(text))}</{tag}>"


def _image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg", dpi=_DPI, pil_kwargs={"quality": _JPEG_QUALITY, "subsampling": 0})
    figure.clear()  # A figure refers to itself, so its images would otherwise pile up until a full collection.
    data = base64.b64encode(picture.getvalue()).decode("ascii")
    return f'<img alt="{html.escape(description)}" src="data:image/jpeg;base64,{data}">'


def _table(rows: QTable) -> str:
    lines = ["<thead><tr>" + "".join(_element("th", name) for name in _TABLE_COLUMNS) + "</tr></thead><tbody>"]
    for place, row in enumerate(rows):
        facts = _facts(row)
        link = f'<td><a href="#group-{place}">{html.escape(facts["Group"])}</a></td>'
        lines.append(f"<tr>{link}" + "".join(_element("td", facts[name]) for name in _TABLE_COLUMNS[1:]) + "</tr>")
    note = (
        "The chances are of a flare of at least that class in the next 24 hours, on the GOES scale used until 2019. "
        "A group that NOAA had not numbered by this time goes by its id."
    )
    return '<div class="wide"><table>' + "\n".join(lines) + f'</tbody></table></div>\n<p class="note">{note}</p>'


def _card(place: int, row: Any, source: SunspotGroups | None) -> str:
    facts = _facts(row)
    name = facts.pop("Group")
    parts = [_element("h3", name)]
    if source is not None:
        parts.append(_image(close_up(source, row["id"]), f"Close-up of {name}"))
    parts.append(_definitions({label: text for label, text in facts.items() if text != _UNKNOWN}))
    if source is not None:
        parts.append(_element("p", source.by_id(row["id"]).explain()))
    everything = {column: _plain(row[column]) for column in row.colnames}
    parts.append(f"<details><summary>Every column</summary>{_definitions(everything)}</details>")
    kind = ' class="bare"' if source is None else ""
    return f'<article id="group-{place}"{kind}>\n' + "\n".join(parts) + "\n</article>\n"


def _definitions(texts: dict[str, str]) -> str:
    return "<dl>" + "".join(_element("dt", name) + _element("dd", text) for name, text in texts.items()) + "</dl>"


def _facts(row: Any) -> dict[str, str]:
    """What the table and the card say of a group."""

    def number(column: str, template: str) -> str:
        value = row.get(column, np.nan)
        return _UNKNOWN if _is_unknown(value) else template.format(getattr(value, "value", value))

    def symbol(column: str) -> str:
        return HaleClass(row[column]).symbol if row.get(column) else ""

    past = _UNKNOWN
    if not _is_unknown(row.get("past_24h_c", np.nan)):
        c, m, x = (int(row[f"past_24h_{name}"]) for name in "cmx")
        past = f"{c} in all: {c - m} C, {m - x} M, {x} X" if c else "none"
    return {
        "Group": f"Group {row['id']}" if _is_unknown(row["number"]) else f"AR {row['number']}",
        "Location": row["location"],
        "Carrington longitude": number("carrington_lon", "{:.0f}°"),
        "HARP": number("harpnum", "{:.0f}"),
        "Mount Wilson": symbol("hale_class") or _UNKNOWN,
        "McIntosh": row.get("mcintosh") or _UNKNOWN,
        "Steadied": f"{symbol('steady_class')} {row.get('steady_mcintosh', '')}".strip() or _UNKNOWN,
        "Area": number("area", "{:,.0f} μSH"),
        "Growth in 24 h": number("area_growth", "{:+,.0f} μSH"),
        "Spots": number("spot_count", "{:.0f}"),
        "Length": number("length", "{:.1f}°"),
        "Unsigned flux": number("unsigned_flux", "{:.1e} Mx"),
        "Flares in the last 24 h": past,
        "Chance of C": _percent(row["flare_c"]),
        "Chance of M": _percent(row["flare_m"]),
        "Chance of X": _percent(row["flare_x"]),
        "Flags": str(row.get("flags") or _UNKNOWN).replace(",", ", ").replace("_", " "),
    }


def _percent(chance: float) -> str:
    """No chance is shown as nil or as certain."""
    text = f"{chance:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text)


def _is_unknown(value: Any) -> bool:
    value = getattr(value, "value", value)
    return bool(np.ma.is_masked(value) or (isinstance(value, float | np.floating) and np.isnan(value)))


def _plain(value: Any) -> str:
    if _is_unknown(value):
        return _UNKNOWN
    return f"{value:.4g}" if isinstance(value, float | np.floating | u.Quantity) else str(value)
