"""Compare a result with the one in tests/recorded, so that no change goes unnoticed.

A record shows that a result has changed, and not that it was right: the tests with worked values do that. After a
change that is meant, run the test with SKEWBENCH_RECORD=1, and read the difference in git.
"""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.ticker import FixedLocator

from bench import InputError

FOLDER = Path(__file__).parent / "recorded"


def recorded(name, found, tolerance=1e-4):
    """What `found` must equal: a dict of texts, numbers and lists of them, with numbers within the tolerance."""
    file = FOLDER / f"{name}.json"
    if os.environ.get("SKEWBENCH_RECORD"):
        lines = (f"{json.dumps(key)}: {json.dumps(_rounded(own), ensure_ascii=False)}" for key, own in found.items())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return _nearly(json.loads(file.read_text(encoding="utf-8")), tolerance)


def flat(value, path=""):
    """Nested dicts, and lists of dicts, as one dict with a line's worth under each key."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {
            f"{path} columns": list(value[0]),
            **{f"{path} {at}": list(row.values()) for at, row in enumerate(value)},
        }
    if isinstance(value, dict):
        return {key: own for name, part in value.items() for key, own in flat(part, f"{path} {name}".strip()).items()}
    return {path: value}


def outcome(call, *arguments, **keys):
    """What the call returns or, if it refuses its input, the message."""
    try:
        return call(*arguments, **keys)
    except InputError as error:
        return str(error)


def digest(value):
    """Stands for a long text, so that the records stay short."""
    return f"{zlib.crc32(str(value).encode()):08x}"


def numbered(name, lines):
    return {f"{name} {at}": line for at, line in enumerate(lines)}


def checksums(values):
    """Three sums, of which the second moves with the values' places and the third counts the gaps."""
    values = np.ma.filled(np.ma.asarray(values, float), np.nan).ravel()
    return [
        float(np.nansum(values)),
        float(np.nansum(values * np.cos(np.arange(len(values))))),
        int(np.isnan(values).sum()),
    ]


def drawn(figure):
    """What a figure shows, in lines, without rendering it."""
    legends = [*figure.legends, *filter(None, (axis.get_legend() for axis in figure.axes))]
    lines = [figure.get_size_inches().tolist(), _said(figure.texts) if figure.texts else []]
    lines += [[*_said(legend.get_texts()), legend.get_frame_on(), legend.handlelength] for legend in legends]
    for axis in figure.axes:
        frame = [axis.get_title(), axis.get_xlabel(), axis.get_ylabel(), axis.get_xscale()]
        frame.append(" ".join(map(str, place.get_geometry())) if (place := axis.get_subplotspec()) else "colour bar")
        frame += [any(line.get_visible() for line in axis.get_xgridlines())]
        frame += sorted({one.get_alpha() for one in (*axis.collections, *axis.patches)} - {None})
        frame += [] if axis.get_autoscalex_on() else map(float, axis.get_xlim())  # else matplotlib chooses them
        lines.append([*frame, *([] if axis.get_autoscaley_on() else map(float, axis.get_ylim()))])
        fixed = [one for one in (axis.xaxis, axis.yaxis) if isinstance(one.get_major_locator(), FixedLocator)]
        lines += [[checksums(one.get_ticklocs()), *_said(one.get_ticklabels())] for one in fixed]
        marks = [
            [one.get_marker(), one.get_markersize(), one.get_linewidth(), to_hex(one.get_color())] for one in axis.lines
        ]
        points = [np.ravel(one.get_xydata()) for one in axis.lines]
        points += [path.vertices.ravel() for one in axis.collections for path in one.get_paths()[:1]]
        points += [one.get_bbox().bounds for one in axis.patches if hasattr(one, "get_bbox")]
        points += [one.get_array().ravel() for one in (*axis.images, *axis.collections) if one.get_array() is not None]
        marks += sorted({float(width) for one in axis.collections for width in np.ravel(one.get_linewidth())})
        lines += [[*map(str, marks), checksums(np.ma.concatenate(points))]] if points and place else []
        lines += [[checksums([one.get_position() for one in axis.texts]), *_said(axis.texts)]] if axis.texts else []
    return [line for line in lines if line]


def _said(texts):
    looks = sorted({f"{one.get_fontsize():g} pt at {one.get_rotation():g}°" for one in texts})
    looks.append(digest([(to_hex(one.get_color()), one.get_ha(), one.get_in_layout()) for one in texts]))
    return [" ".join(one.get_text() for one in texts), *looks]


def _rounded(value):
    if isinstance(value, list):
        return list(map(_rounded, value))
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _nearly(value, tolerance):
    if isinstance(value, dict):
        return {key: _nearly(own, tolerance) for key, own in value.items()}
    if isinstance(value, list):
        return [_nearly(own, tolerance) for own in value]
    return pytest.approx(value, rel=tolerance, abs=tolerance, nan_ok=True) if isinstance(value, float) else value
