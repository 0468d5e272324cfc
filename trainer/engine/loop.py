"""The training loop, for every task and strategy."""

import contextlib
import signal
import sys
import time
from collections.abc import Iterator

from tqdm import tqdm

from subchar_tf.core.console import log_message
from trainer.engine.schedule import compute_progress
from trainer.engine.trainer import Trainer
from trainer.monitoring.summary_writer import SummaryWriter

_AGREEMENT_SECONDS = 1.0
"""Workers agree on stopping about this often. Each time, the hosts wait for their devices."""


@contextlib.contextmanager
def _defer_signals() -> Iterator[list[int]]:
    """Collects SIGTERM and SIGINT, so that the current step finishes and is saved."""
    received: list[int] = []
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda number, _: received.append(number))
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler or signal.SIG_DFL)


class _Chief:
    """What only the chief worker does: measure time, log, validate and save."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._state, config = trainer, trainer.state, trainer.config
        self._validator = trainer.task.build_validator()
        self.summary_writer = SummaryWriter(
            config.job.job_dir,
            self._state.step,
            config.list_hyperparameters(),
            config.monitoring.profiled_steps,
            self._validator.pipeline,
        )
        self._start_time = time.monotonic() - self._state.seconds
        self._last_agreement = self._state.step, self._start_time
        bar_format = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        self._bar = tqdm(
            total=1.0, initial=trainer.progress, bar_format=bar_format, smoothing=0, disable=None
        )

    def _log_metrics(self) -> None:
        state, means = self._state, self._trainer.compute_metrics()
        self.summary_writer.write_scalars(state.step, means)
        line = (
            f"step {state.step}, epoch {state.passes:.2f}, loss {means.get('train/loss', 0):.3f}, "
            f"{means['speed/target_tokens_per_second']:,.0f} tokens/s"
        )
        if self._bar.disable:  # a log file gets lines, not a bar
            remaining = tqdm.format_interval(state.seconds * (1 / self._trainer.progress - 1))
            log_message(f"{line}, {remaining} left")
        self._bar.set_postfix_str(line)

    def _validate_and_save(self) -> None:
        self._trainer.synchronize()
        result, state = self._validator(), self._state
        state.record_validation(result.scores["bleu"])
        self.summary_writer.write_validation(state.step, result)
        line = (
            f"step {state.step}: {self._validator.metric_name} {result.scores['bleu']:.2f}, "
            f"chrF {result.scores['chrf']:.2f}{' (best)' * (state.best_step == state.step)}"
        )
        if (parent_bleu := result.scores.get("parent_bleu")) is not None:
            line += f"; BLEU on the parent's dev set {parent_bleu:.2f}"
        log_message(line)
        self._trainer.save_checkpoint()

    def validate_initial_weights(self) -> None:
        """Makes the weights of --init_from a candidate for the best checkpoint."""
        state = self._state
        if self._trainer.config.job.init_from and not state.step and state.best_step is None:
            self._validate_and_save()

    def after_update(self) -> None:
        state, settings = self._state, self._trainer.config.monitoring
        state.seconds = time.monotonic() - self._start_time
        self._bar.update(self._trainer.progress - self._bar.n)
        if state.step % settings.log_every == 0:
            self._log_metrics()
        if state.step % settings.validate_every == 0:
            self._validate_and_save()
        elif settings.save_every and state.step % settings.save_every == 0:
            self._trainer.save_checkpoint()

    def plan_updates(self) -> int:
        """Returns how many updates to run until the workers next agree; 0 when finished."""
        trainer, step, now = self._trainer, self._state.step, time.monotonic()
        if trainer.is_finished() or trainer.cluster.worker_count == 1:
            return int(not trainer.is_finished())
        (last_step, last_time), self._last_agreement = self._last_agreement, (step, now)
        count = int(_AGREEMENT_SECONDS * (step - last_step) / (now - last_time))
        interval = trainer.config.monitoring.validate_every  # early stopping is decided there
        return max(min(count, interval - step % interval), 1)

    def finish_training(self) -> None:
        """Logs and validates the last step, unless `after_update` has done so."""
        if self._trainer.metrics.step_count:
            self._log_metrics()
        if self._state.validated_step != self._state.step:
            self._validate_and_save()
        best_score = f"Best {self._validator.metric_name}: {self._state.best_bleu:.2f}"
        log_message(f"Training finished at step {self._state.step}. {best_score}.")
        if self._state.best_step == 0:
            log_message("Fine-tuning lowered that score, so the best weights are --init_from's.")

    def close(self) -> None:
        self._bar.close()
        self.summary_writer.close()


def _run_update(trainer: Trainer, chief: _Chief | None) -> None:
    if chief:
        chief.summary_writer.before_update(trainer.state.step + 1)
    trainer.run_update()
    if chief:
        chief.after_update()
    if trainer.state.step % trainer.config.monitoring.log_every == 0:
        trainer.synchronize()
        trainer.reset_metrics()


def run_training(trainer: Trainer) -> None:
    """Trains until a limit or early stopping. On a signal, saves and exits the process."""
    config, cluster, state = trainer.config, trainer.cluster, trainer.state
    with contextlib.ExitStack() as stack:
        chief = (
            stack.enter_context(contextlib.closing(_Chief(trainer))) if cluster.is_chief else None
        )
        signals = stack.enter_context(_defer_signals())
        if chief:
            chief.validate_initial_weights()
        while True:
            # Only the chief has the clock and the dev scores, so it broadcasts its decisions.
            decisions = (chief.plan_updates(), state.seconds) if chief else (0, 0)
            update_count, seconds, is_signaled = cluster.sum_over_workers(*decisions, bool(signals))
            if not update_count or is_signaled:
                break
            trainer.set_clock(seconds)
            for _ in range(int(update_count)):
                _run_update(trainer, chief)
                if compute_progress(state.step, state.passes, 0, config.limits) >= 1:
                    break
        if chief and is_signaled:
            trainer.save_checkpoint()
            log_message(f"Stopped and saved at step {state.step}. The same command resumes.")
        elif chief:
            chief.finish_training()
    if is_signaled:
        cluster.sum_over_workers(0)  # no worker exits while the chief is saving
        sys.exit(128 + (signals[0] if signals else signal.SIGTERM))
