"""Run one configuration or a sweep, and report on it."""

import argparse
import shlex
import sys
from pathlib import Path

from bench.core.cli import run_command
from bench.sweep.catalogue import CONF, GROUPS, options

EXAMPLES = """examples:
  python -m bench.run -m memory=reservoir,cbrs,dcbrs seed=0-4
  python -m bench.run -m experiment=drift imbalance.mu=1,10 imbalance.minority=0-9 seed=0-9
  python -m bench.run experiment=dcbrs_table2
  python -m bench.run memory=cbrs memory.size=200 --cfg job

top-level keys: seed, split, output_dir, name, workers, jobs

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
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the first run's config, and train nothing")
    arguments = parser.parse_intermixed_args()

    from omegaconf import OmegaConf

    from bench.sweep.compose import Composer
    from bench.sweep.conduct import conduct

    composer = Composer(arguments.config_dir)
    sweep = composer.sweep(arguments.overrides)
    if arguments.cfg:
        print(OmegaConf.to_yaml(sweep.runs[0].config), end="")
        return 0
    return conduct(sweep, composer, arguments.overrides, shlex.join(["python", "-m", "bench.run", *sys.argv[1:]]))


if __name__ == "__main__":
    run_command(main)
