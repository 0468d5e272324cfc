"""One run of a job, from its configuration to its export."""

import contextlib
import dataclasses
from collections.abc import Callable

from export.publish import update_export
from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.job.lock import lock_directory
from trainer.config.demo_corpus import is_demo
from trainer.config.hardware import DeviceOptions, Hardware
from trainer.config.job_config import JobConfig
from trainer.config.settings import PRECISIONS, HardwareSettings
from trainer.demo import print_demo_results
from trainer.engine.distribution import Cluster
from trainer.engine.loop import run_training
from trainer.engine.trainer import Trainer
from trainer.evaluation.length_calibration import calibrate_length_penalty
from trainer.tasks.supervised import SupervisedTask
from trainer.tasks.unsupervised.task import UnsupervisedTask

ResolveConfig = Callable[[Hardware], JobConfig]


def _prepare_job(
    job_dir: str, cluster: Cluster, resolve_config: ResolveConfig, stack: contextlib.ExitStack
) -> JobConfig:
    """The chief locks `job_dir` and builds what is missing; then the other workers read it."""
    if not cluster.is_chief:
        is_ready, precision_index, xla = cluster.sum_over_workers(0, 0, 0)
        if not is_ready:
            raise UserError("The chief worker could not start the job. See its error message.")
        if not files.list_directory(job_dir):
            raise UserError(f"All workers must share {job_dir}; here it is empty.")
        config = resolve_config(cluster.hardware)
        # Replicas that computed in different ways would diverge, so the chief's options apply.
        precision = PRECISIONS[int(precision_index)]
        device = DeviceOptions.for_model(config.model.settings, precision, bool(xla))
        return dataclasses.replace(config, device=device)
    message = 0, 0, 0
    try:
        stack.enter_context(lock_directory(job_dir))
        config = resolve_config(cluster.hardware)
        config.save()
        message = 1, PRECISIONS.index(config.device.precision), config.device.xla
        return config
    finally:
        cluster.sum_over_workers(*message)


def _train(config: JobConfig, cluster: Cluster) -> None:
    settings, device = config.model.settings, config.device
    with cluster.strategy.scope():
        task = (UnsupervisedTask if settings.is_bidirectional else SupervisedTask)(config)
    trainer = Trainer(config, cluster, task)
    action = f"Resuming at step {trainer.state.step}:" if trainer.state.step else "Training"
    log_message(
        f"{action} {settings.model} {settings.size} ({task.model.count_params():,} weights) at "
        f"level {config.model.level} in {config.job.job_dir}; {cluster}, "
        f"{device.precision}{', XLA' * device.xla}."
    )
    run_training(trainer)


def run_job(job_dir: str, hardware: HardwareSettings, resolve_config: ResolveConfig) -> None:
    cluster, translator = Cluster(hardware), None
    with contextlib.ExitStack() as stack:
        try:
            config = _prepare_job(job_dir, cluster, resolve_config, stack)
            _train(config, cluster)
        except tf.errors.ResourceExhaustedError:
            raise UserError(
                "The device ran out of memory. Stop other programs that use it, or choose a "
                "smaller --size or --vocab_size."
            ) from None
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError):
            if cluster.worker_count == 1:
                raise
            raise UserError("Lost a worker. Start all workers again to resume.") from None
        if cluster.is_chief and not config.model.settings.is_bidirectional:
            calibrate_length_penalty(job_dir, config.dataset)
        if cluster.is_chief and config.job.export and (result := update_export(job_dir)):
            export_path, translator = result
            print(f"Exported {export_path}")
        if cluster.is_chief and is_demo(config.dataset):
            print_demo_results(job_dir, translator)
        cluster.sum_over_workers(0)  # TensorFlow terminates every worker when one exits early
