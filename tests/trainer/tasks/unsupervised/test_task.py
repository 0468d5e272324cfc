import pytest

from trainer.config.hardware import Hardware
from trainer.config.resolution import resolve_job_config
from trainer.tasks.unsupervised.task import UnsupervisedTask


@pytest.fixture(scope="module")
def config(corpus, tmp_path_factory):
    """A ja-en job on monolingual text, without a dev set."""
    flags = {"model": "unmt", "width": 16, "level": "char", "fasttext_epochs": 0}
    flags["mono_source"] = (f"{corpus.directory}/train.ja",)
    flags["mono_target"] = (f"{corpus.directory}/train.en",)
    directory = str(tmp_path_factory.mktemp("unmt"))
    return resolve_job_config(flags, directory, Hardware(False, 1, "float32"))


def test_initialize_weights_warns_of_a_low_sharing_rate(config, capsys):
    UnsupervisedTask(config).initialize_weights()
    log = capsys.readouterr().err
    assert "Sharing rate of ja and en: 0% of tokens" in log
    assert "warning: ja and en share few tokens" in log


def test_dataset_without_a_dev_set_holds_out_sentences_of_each_language(config, corpus):
    manifest, dev_texts = config.dataset.manifest, config.dataset.read_dev_texts()
    assert manifest.dev_pairs == 0
    for language, dev_lines, pair_count in zip(("ja", "en"), dev_texts, manifest.corpus_pairs):
        lines = corpus.read_lines(f"train.{language}")
        assert set() < set(dev_lines) < set(lines)
        assert pair_count <= len(lines) - len(dev_lines)
