"""Prints the results of a training run on the synthetic corpus."""

from subchar_tf.core import files
from subchar_tf.decomposition.brace_notation import Decomposer
from subchar_tf.formats.plain_text import read_aligned
from subchar_tf.metrics import score_corpus
from subchar_tf.translator import Translator
from trainer.config.demo_corpus import DEMO_DIRECTORY


def print_demo_results(job_dir: str, translator: Translator | None) -> None:
    """Prints test translations, their decompositions, the score and the next command."""
    if not files.list_directory(directory := files.join(job_dir, DEMO_DIRECTORY)):
        return
    translator = translator or Translator.load(job_dir)
    languages = source, target = translator.source_lang, translator.target_lang
    pairs = read_aligned(f"{directory}/test.{source}", f"{directory}/test.{target}")
    sources, references = zip(*pairs)
    translations = translator.translate(sources)
    decomposers = [Decomposer(side.decompositions) for side in translator.pipeline.vocabularies]
    print("\nSynthetic test sentences, which are not in the training set:")
    for texts in list(zip(sources, translations))[:4]:
        print()
        for language, decomposer, text in zip(languages, decomposers, texts):
            decomposed = decomposer.decompose(text)
            print(f"  {language}  {text}" + (f"\n      {decomposed}" if decomposed != text else ""))
    bleu = score_corpus(translations, references, target)["bleu"].score
    print(f"\nBLEU on the synthetic test set: {bleu:.1f}. It says nothing about real text.")
    settings = translator.pipeline.model.settings
    prefix = "mono" if settings.is_bidirectional else "train"
    print(
        f"\nTo train on your own corpus:\n\n  python -m trainer.task --model={settings.model} \\\n"
        f"      --{prefix}_source=train.{source} --{prefix}_target=train.{target} \\\n"
        f"      --dev_source=dev.{source} --dev_target=dev.{target} "
        f"--job_dir=runs/{source}-{target}"
    )
