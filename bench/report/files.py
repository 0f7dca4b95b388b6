"""Which files of a sweep's folder are the report's."""

from pathlib import Path

from bench.core.store import MANIFEST, read_json

WRITTEN = ".written.json"
FRAMES = ("per_class", "per_subclass", "memory", "curves", "class_curves")


def remove_report(folder: Path) -> None:
    """Remove what an earlier report wrote here, and nothing else."""
    try:
        earlier = read_json(folder / WRITTEN)["sections"]
    except (OSError, ValueError, KeyError):
        earlier = []
        if not (folder / MANIFEST).is_file():
            return
    for file in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if file.stem in earlier and file.suffix in (".md", ".tex", ".png", ".pdf", ".gif"):
            file.unlink()
    frames = ["runs", "summary", "paired", *FRAMES, "tables/ranks", "tables/scores"]
    for name in [*(f"{name}.csv" for name in frames), "summary.md", "report.html"]:
        (folder / name).unlink(missing_ok=True)
