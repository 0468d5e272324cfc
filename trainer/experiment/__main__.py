"""Trains and scores a grid of flag sets and seeds. Repeating the command resumes it.

  python -m trainer.experiment --grid=experiments/thesis/table-6.2.toml --corpus=aspec \\
      --experiment_dir=runs/table-6.2
"""

from subchar_tf.core import cli
from trainer.experiment.settings import ExperimentSettings


def main(flags: cli.Flags) -> None:
    settings = ExperimentSettings.from_flags(flags)

    from subchar_tf.job.lock import lock_directory
    from trainer.experiment.grid import read_grid
    from trainer.experiment.report import write_reports
    from trainer.experiment.results import summarize_cell
    from trainer.experiment.runs import execute_runs, plan_runs

    grid = read_grid(settings.grid)
    with lock_directory(settings.experiment_dir):
        results = execute_runs(plan_runs(grid, settings), settings.parallel)
        rows = [summarize_cell(cell, grid.get_baseline(cell), results) for cell in grid.cells]
        markdown = write_reports(grid.title, rows, settings)
    print(markdown, end="")


if __name__ == "__main__":
    cli.run_command(main, __doc__, ExperimentSettings)
