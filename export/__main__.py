"""Exports a job as the next version of a SavedModel for TF Serving, and prints its path.

python -m export --job_dir=runs/ja-zh [--checkpoint=average] [--beam_size=1]
"""

from export.settings import ExportSettings
from subchar_tf.core import cli
from subchar_tf.decoding.settings import DecodingSettings


def main(flags: cli.Flags) -> None:
    settings = ExportSettings.from_flags(flags)
    DecodingSettings.from_flags(flags)  # Rejects invalid values before the slow import.
    from export.publish import export_job  # Imports TensorFlow.

    export_path, _ = export_job(settings, DecodingSettings.select_fields(flags))
    print(export_path)


if __name__ == "__main__":
    cli.run_command(main, __doc__, ExportSettings, DecodingSettings)
