"""Run one configuration or a sweep, and report on it."""

import argparse
import shlex
import sys
from pathlib import Path

from bench.core.cli import run_command
from bench.sweep.catalogue import CONF, GROUPS, options

INFO = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
EXAMPLES = """examples:
  python -m bench.run -m memory=reservoir,cbrs,dcbrs seed=0-4
  python -m bench.run -m experiment=drift imbalance.mu=1,10 imbalance.minority=0-9 seed=0-9
  python -m bench.run experiment=dcbrs_table2
  python -m bench.run experiment=own_data dataset.path=my.csv learner=network,slda
  python -m bench.run memory=cbrs memory.size=200 --cfg job

top-level keys: seed, repeats, split, output_dir, name, workers, jobs, debug, save

groups:
"""


def add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", help="key=value; sweep with a,b,c or an integer range such as 0-4")
    parser.add_argument("-m", "--multirun", action="store_true", help="as in Hydra; a sweep also works without it")
    parser.add_argument("-cd", "--config-dir", type=Path, action="append", default=[], help="your own options and code")


def main() -> int:
    groups = "\n".join(f"  {group}: {', '.join(options(group, [CONF]))}" for group in GROUPS)
    parser = argparse.ArgumentParser(
        "python -m bench.run", None, __doc__, EXAMPLES + groups, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_sweep_arguments(parser)
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the first run's config, and stop")
    parser.add_argument("-p", "--package", help="with --cfg: print only this part, such as trainer")
    parser.add_argument("--resolve", action="store_true", help="as in Hydra; a run's config is always resolved")
    parser.add_argument("-i", "--info", nargs="?", const="all", choices=INFO, help="Hydra's account of that config")
    arguments = parser.parse_intermixed_args()
    if (arguments.package or arguments.resolve) and not arguments.cfg:
        parser.error("--package and --resolve go with --cfg job")

    from bench.sweep.compose import Composer

    composer = Composer(arguments.config_dir)
    if arguments.cfg or arguments.info:
        from bench.sweep.compose.show import show

        show(composer, arguments.overrides, arguments.cfg, arguments.package, arguments.info)
        return 0
    sweep = composer.sweep(arguments.overrides)

    from bench.sweep.workers.start import is_on_cpu, prepare_workers

    if not sweep.debug and not is_on_cpu(sweep):  # a worker will at least look for a GPU
        prepare_workers(sweep)

    from bench.sweep.conduct import conduct_and_print

    return int(bool(conduct_and_print(sweep, shlex.join(["python", "-m", "bench.run", *sys.argv[1:]])).problems))


if __name__ == "__main__":
    run_command(main)
