"""What `python -m bench.monitor` does once its flags are parsed."""

from argparse import Namespace

from bench.auditing.gate.verdicts import FELL, HELD, INCONCLUSIVE
from bench.auditing.monitor.api import monitor_cells
from bench.auditing.monitor.reading import Layout
from bench.auditing.monitor.rules import Rules
from bench.auditing.outputs import check_outputs, in_folder, write_json, write_offsets
from bench.auditing.reading import as_flag, cells_in
from bench.core.errors import InputError, worded

EXIT_CODES = {HELD: 0, FELL: 1, INCONCLUSIVE: 3}


@worded(as_flag)
def watch(options: Namespace) -> int:
    """Returns the exit code."""
    check_outputs([options.file], {flag: getattr(options, flag) for flag in ("json", "markdown", "repair")})
    columns = options.time, options.label, options.prediction, options.slice
    spelling = options.day_first, options.allow_unmatched, options.classes, options.time_format, options.any_case
    layout, rules = Layout(*columns, *spelling, options.id), Rules(options.threshold, options.alpha, options.budget)
    cells = cells_in(options.file, "label", options.label, options.sheet)
    result = monitor_cells(cells, layout, options.since, rules)
    code = EXIT_CODES[result.verdict]
    print(result)
    if options.json:
        write_json({"exit_code": code} | result.to_dict(), options.json)
    if options.markdown:
        in_folder(options.markdown).write_text(result.markdown(), encoding="utf-8")
    if options.report:
        print(f"Report: {result.save(options.report)}")
    if options.repair:
        if not result.repair:
            raise InputError("--repair needs later rows, and 200 rows with a label and p_CLASS columns.")
        write_offsets(result.repair.to_dict(), options.repair)
    return code
