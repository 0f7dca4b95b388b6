"""Hand a sweep's runs to a cluster. Each job is the ordinary runner on a part of them."""

import getpass
import itertools
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from bench.core.errors import InputError
from bench.sweep.compose import hydra_files
from bench.sweep.plan import Problem, Run, Sweep
from bench.sweep.workers.runner import Runner

POLL_SECONDS, POLLS_PER_QUERY = 1, 20
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
GENERAL = {
    "timeout_min",
    "cpus_per_task",
    "gpus_per_node",
    "tasks_per_node",
    "mem_gb",
    "nodes",
    "name",
    "stderr_to_stdout",
}


@dataclass(frozen=True)
class Job:
    part: Sweep
    gpus: dict[str, str] | None = None  # a local job's setting of VISIBLE_GPUS: empty for all. A cluster has its own.

    def __call__(self) -> list[Problem]:
        if self.gpus is not None:
            os.environ.pop(VISIBLE_GPUS, None)
            os.environ.update(self.gpus)
        with Runner(self.part) as runner:
            runner.check(runs := runner.pending(self.part.runs))
            return runner.train(runs)

    def checkpoint(self) -> Any:
        """submitit asks for this at a timeout or a preemption. The job skips the runs that it has finished."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


class Launcher:
    def __init__(self, sweep: Sweep) -> None:
        try:
            self._config = hydra_files.with_hydra_node(sweep.launcher, sweep.context.config_dirs)
        except InputError as error:
            raise InputError(f"{error} The submitit launchers come with skewbench's `slurm` extra.") from None
        self._sweep = replace(sweep, context=replace(sweep.context, output_dir=sweep.output_dir.resolve()))
        self._logs = (
            self._sweep.output_dir / "runs" / ".jobs" / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}-{time.time_ns() % 10**6}"
        )
        self._config.hydra.sweep.dir = str(self._logs)

    def launch(self, runs: list[Run]) -> list[Problem]:
        """Submit the runs and wait for them. Returns what went wrong."""
        runs = sorted(runs, key=lambda run: run.config["seed"])  # runs of one seed may share their pre-training
        count = min(self._sweep.jobs, len(runs))
        parts = [runs[len(runs) * job // count : len(runs) * (job + 1) // count] for job in range(count)]
        jobs = [Job(replace(self._sweep, runs=part), self._local_gpus()) for part in parts]
        print(f"Launching {len(runs)} runs as {count} jobs. Their logs: {self._logs}", file=sys.stderr)
        try:
            return (
                self._through_submitit(jobs)
                if "submitit" in self._config.hydra.launcher._target_
                else self._through_hydra(jobs)
            )
        except RuntimeError as error:  # submitit's errors: no sbatch here, or one that refuses the job
            return [Problem(f"The launcher stopped: {str(error).strip().splitlines()[0]}")]

    def _local_gpus(self) -> dict[str, str] | None:
        """Let submitit's local jobs see the command's GPUs. They would else see none, or the machine's first."""
        launcher = self._config.hydra.launcher
        if not launcher._target_.endswith("LocalLauncher"):
            return None
        if VISIBLE_GPUS in os.environ:
            return {VISIBLE_GPUS: ",".join(os.environ[VISIBLE_GPUS].split(",")[: launcher.gpus_per_node])}
        return {} if launcher.gpus_per_node is None else None

    def _through_submitit(self, jobs: list[Job]) -> list[Problem]:
        """Submit the jobs and wait for all. Hydra's launcher would return at the first failure, leaving the rest."""
        submitted: list[Any] = []
        on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            submitted += self._executor().submit_array(jobs)
            print(f"Jobs: {' '.join(job.job_id for job in submitted)}", file=sys.stderr, flush=True)
            _wait(submitted)
        except BaseException:
            for job in submitted:
                job.cancel(check=False)
            raise
        finally:
            signal.signal(signal.SIGTERM, on_terminate)
        return [problem for job in submitted for problem in _problems(job)]

    def _executor(self) -> Any:
        import submitit

        keys = cast(dict[str, Any], OmegaConf.to_container(self._config.hydra.launcher, resolve=True))
        cluster = "slurm" if keys.pop("_target_").endswith("SlurmLauncher") else "local"
        if keys.get("mem_per_cpu") or keys.get("mem_per_gpu"):
            keys["mem_gb"] = None  # sbatch takes one of the three
        requeues = {f"{cluster}_max_num_timeout": keys.pop("max_num_timeout")} if "max_num_timeout" in keys else {}
        executor = submitit.AutoExecutor(keys.pop("submitit_folder"), cluster, **requeues)
        executor.update_parameters(
            **{k if k in GENERAL else f"{cluster}_{k}": v for k, v in keys.items() if v is not None}
        )
        return executor

    def _through_hydra(self, jobs: list[Job]) -> list[Problem]:
        with hydra_files.initialised():
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks())
            launcher = Plugins.instance().instantiate_launcher(context, _Jobs(jobs), self._config)
            returns = launcher.launch([[f"+job={number}"] for number in range(len(jobs))], initial_job_idx=0)
        outcomes = (
            job.return_value if job.status is JobStatus.COMPLETED else [Problem(f"A job failed: {job._return_value}")]
            for job in returns
        )
        return [problem for problems in outcomes for problem in problems]


@dataclass(frozen=True)
class _Jobs:
    jobs: list[Job]

    def __call__(self, config: DictConfig) -> list[Problem]:
        return self.jobs[config.job]()


def _wait(jobs: list[Any]) -> None:
    for poll in itertools.count(1):
        if poll % POLLS_PER_QUERY == 0 and (queued := _queued(jobs[0])) is not None:
            # A job that is cancelled while it waits can vanish without a record.
            jobs[0].watcher.clear()
            jobs = [job for job in jobs if job.job_id in queued or job.state != "UNKNOWN"]
        if not (jobs := [job for job in jobs if not job.done()]):
            return
        time.sleep(POLL_SECONDS)


def _queued(job: Any) -> list[str] | None:
    """The ids of the user's jobs in Slurm's queue, or None where that cannot be told."""
    if type(job).__name__ != "SlurmJob":
        return None
    listed = subprocess.run(["squeue", "-h", "-r", "-o", "%i", "-u", getpass.getuser()], capture_output=True, text=True)
    return None if listed.returncode else listed.stdout.split()


def _problems(job: Any) -> list[Problem]:
    if not job.paths.result_pickle.exists() and job.state != "COMPLETED":
        how = "left the queue" if job.state == "UNKNOWN" else f"ended as {job.state}"
        return [Problem(f"Job {job.job_id} {how}. Its finished runs are kept. Log: {job.paths.stderr}")]
    try:
        return job.result()
    except RuntimeError:
        return [Problem(f"Job {job.job_id} failed. Its finished runs are kept. Log: {job.paths.stderr}")]
