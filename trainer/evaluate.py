"""Translates a test set and scores it with BLEU and chrF.

python -m trainer.evaluate --model_dir=runs/ja-zh --source=test.ja --reference=test.zh [--slices]
"""

import dataclasses
import json
import time
from collections.abc import Callable
from typing import Any

import subchar_tf
from subchar_tf.core import cli
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.formats.settings import TextEncoding
from trainer.config.model_selection import ModelSelection


@dataclasses.dataclass(frozen=True)
class EvaluationSettings(Settings):
    """Test set."""

    source: str = setting("", "The sentences to translate.", required=True)
    reference: str = setting("", "Their reference translations, line by line.", required=True)
    slices: bool = setting(False, "Also score by length, and with the source in variant forms.")
    training_text: str = setting(
        "", "The training source. Adds the slices with rare and with unseen characters."
    )
    unconstrained: bool = setting(
        False, "Also report the fraction of characters that compose in unconstrained decoding."
    )
    output: str = setting("", "A file to write the translations to.")
    json: bool = setting(False, "Print the scores as JSON.")


GROUPS = (ModelSelection, EvaluationSettings, TextEncoding, DecodingSettings)


def evaluate_model(
    load_translator: Callable[[], "subchar_tf.Translator"],
    settings: EvaluationSettings,
    encodings: tuple[str, str],
) -> dict[str, Any]:
    """Returns the report that `--json` prints. Reads all input before it loads the model."""
    from subchar_tf.core import files
    from subchar_tf.core.backend import limit_intra_op_threads
    from subchar_tf.formats.dispatch import expand_glob
    from subchar_tf.formats.plain_text import Pair, read_aligned, read_sentences
    from subchar_tf.metrics import score_corpus
    from trainer.evaluation.composition import measure_unconstrained_composition
    from trainer.evaluation.slices import build_slices, count_han

    limit_intra_op_threads()
    if settings.output and files.path_exists(settings.output):
        raise UserError(f"{settings.output} exists. Delete it, or choose another --output.")
    test_set = list(read_aligned(settings.source, settings.reference, encodings))
    sources, han_counts = [source for source, _ in test_set], None
    if settings.training_text:
        paths = expand_glob(settings.training_text)
        lines = (line for path in paths for line in read_sentences(path, encodings[0]))
        han_counts = count_han(lines)
    translator = load_translator()
    translations: dict[str, str] = {}  # by source, so that slices reuse them

    def score_slice(pairs: list[Pair]) -> dict[str, Any]:
        untranslated = [source for source, _ in pairs if source not in translations]
        translations.update(zip(untranslated, translator.translate(untranslated)))
        hypotheses, references = zip(*((translations[source], text) for source, text in pairs))
        scores = score_corpus(hypotheses, references, translator.target_lang)
        return {name: scores[name]._asdict() for name in scores} | {"sentences": len(hypotheses)}

    translator.translate(sources[:1])  # excludes graph tracing from the timing
    start_time = time.perf_counter()
    report = score_slice(test_set) | {"target_lang": translator.target_lang}
    report["sentences_per_second"] = len(sources) / (time.perf_counter() - start_time)
    if settings.output:
        files.write_file(settings.output, "".join(f"{translations[text]}\n" for text in sources))
    if settings.slices or han_counts is not None:
        slices = build_slices(test_set, translator.source_lang, han_counts)
        report["slices"] = {name: score_slice(pairs) for name, pairs in slices.items()}
    if settings.unconstrained:
        report["composed_share"] = measure_unconstrained_composition(translator.pipeline, sources)
    return report


def main(flags: cli.Flags) -> None:
    model, settings = ModelSelection.from_flags(flags), EvaluationSettings.from_flags(flags)
    overrides = DecodingSettings.select_fields(flags)
    encodings = TextEncoding.from_flags(flags).get_encodings()
    report = evaluate_model(lambda: model.load_translator(overrides), settings, encodings)
    if settings.json:
        print(json.dumps(report, indent=2))
        return
    for metric in ("BLEU", "chrF"):
        print("{} {score:.2f}  {signature}".format(metric, **report[metric.lower()]))
    for name, scores in report.get("slices", {}).items():
        bleu, chrf = scores["bleu"]["score"], scores["chrf"]["score"]
        print(f"{name:12} BLEU {bleu:6.2f}  chrF {chrf:6.2f}  {scores['sentences']:,} sentences")
    if settings.unconstrained:
        print(f"{report['composed_share']:.2%} of characters compose without the constraint.")


if __name__ == "__main__":
    cli.run_command(main, __doc__, *GROUPS)
