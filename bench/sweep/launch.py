"""Hand a sweep's runs to a Hydra launcher. Each job is the ordinary runner on a part of them."""

import sys
from dataclasses import dataclass, replace

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig

from bench.core.errors import InputError
from bench.sweep.compose import Composer
from bench.sweep.plan import Sweep
from bench.sweep.runner import Hook, check_only, execute


@dataclass(frozen=True)
class Jobs:
    parts: list[Sweep]

    def __call__(self, config: DictConfig) -> list[str]:
        part = self.parts[config.job]
        sys.path.extend(map(str, part.config_dirs))
        return execute(part)


def launch(sweep: Sweep, composer: Composer, hydra_overrides: list[str], checked: Hook) -> list[str]:
    """Returns what went wrong, as `execute` does."""
    try:
        config = composer.load(hydra_overrides)
    except InputError as error:
        raise InputError(f"{error} The submitit launchers come with skewbench's `slurm` extra.") from None
    check_only(sweep.runs)
    checked()
    # Runs of one seed stay together where they can, because they may share pre-training.
    pending = sorted(sweep.runs, key=lambda run: run.config["seed"])
    count, output_dir = min(sweep.jobs, len(pending)), sweep.output_dir.resolve()
    cuts = [len(pending) * job // count for job in range(count + 1)]
    parts = [replace(sweep, runs=pending[cuts[job] : cuts[job + 1]], output_dir=output_dir) for job in range(count)]
    config.hydra.sweep.dir = str(output_dir / "runs" / ".jobs" / "${now:%Y-%m-%d_%H-%M-%S-%f}")
    context = HydraContext(composer.loader, Callbacks())
    launcher = Plugins.instance().instantiate_launcher(context, Jobs(parts), config)
    print(f"Launching {len(pending)} runs as {count} jobs. Their logs: {config.hydra.sweep.dir}", file=sys.stderr)
    try:
        returns = launcher.launch([[f"+job={job}"] for job in range(count)], initial_job_idx=0)
    except RuntimeError as error:  # submitit's errors: no sbatch here, or a job that was killed
        return [f"The launcher stopped: {str(error).strip().splitlines()[0]}"]
    done = [job.status is JobStatus.COMPLETED for job in returns]
    problems = [
        job.return_value if ok else [f"A job failed: {job._return_value}"]
        for job, ok in zip(returns, done, strict=True)
    ]
    return [problem for job in problems for problem in job]
