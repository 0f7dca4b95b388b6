"""What the commands share: short messages, and exit codes of 0 (fine), 1 (a finding), 2 (bad input), 130 (stopped)."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from bench.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory

WATCHED = "SKEWBENCH_WATCHED"  # set for a process whose caller passes its output on to a terminal or a notebook


def is_watched() -> bool:
    """Whether a progress bar can be redrawn in place."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules or os.environ.get(WATCHED) == "1"


def run_command(main: Callable[[], int]) -> NoReturn:
    gc.set_threshold(100_000)  # imports and plots make many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for terminals that lack ±
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("Note: %(message)s"))
    shown: set[str] = set()

    def is_new(note: logging.LogRecord) -> bool:
        count = len(shown)
        shown.add(note.getMessage())
        return len(shown) > count

    notes.addFilter(is_new)
    logging.getLogger("bench").addHandler(notes)
    try:
        code = main()
        gc.freeze()  # spares the interpreter a last collection
        sys.exit(code)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
    except (OSError, MemoryError) as error:
        remedy = f"{error}. Check the path, its permissions and the free space."
        print(f"Error: {OUT_OF_MEMORY if is_out_of_memory(error) else remedy}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nStopped. Finished runs are kept; the same command goes on from there.", file=sys.stderr)
        sys.exit(130)
    sys.exit(2)
