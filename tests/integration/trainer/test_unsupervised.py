"""`--model=unmt`, from two monolingual files to an export in both directions."""

import codecs
import gc
import re
import zlib

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from subchar_tf import Translator, UserError
from subchar_tf.core.backend import tf
from subchar_tf.metrics import score_corpus
from tests.export.serving_check import ServedModel
from tfrecords_builder.demo import generate_corpus

pytestmark = pytest.mark.slow

DIRECTIONS = [("ja", "en"), ("en", "ja")]


def encipher(sentence):
    """Applies ROT13 to two thirds of the word types."""

    def encipher_word(match):
        word = match[0]
        return codecs.encode(word, "rot13") if zlib.crc32(word.encode()) % 3 else word

    return re.sub("[a-z]+", encipher_word, sentence)


def read_summary_tags(directory):
    return set(EventAccumulator(str(directory / "tensorboard")).Reload().Tags()["tensors"])


@pytest.fixture(scope="module")
def cipher_texts():
    """Lines by file name, where `ja` is enciphered English. The `mono` files share no sentence."""
    splits = generate_corpus(train_size=8000, held_out_size=50)
    train_lines, test_lines = (
        list(dict.fromkeys(re.sub("[^a-z ]", "", triple["en"].lower()) for triple in splits[name]))
        for name in ("train", "test")
    )
    return {
        "mono.ja": list(map(encipher, train_lines[::2])),
        "mono.en": train_lines[1::2],
        "test.ja": list(map(encipher, test_lines)),
        "test.en": test_lines,
    }


@pytest.fixture(scope="module")
def unmt_job_dir(build_once, cipher_texts, run_trainer, tmp_path_factory):
    """A job that was trained without parallel pairs, with `export/1`. Read only."""
    flags = ["--model=unmt", "--keep=wrong_script", "--level=char", "--strategy=one_device"]
    flags += ["--width=64", "--train_steps=400", "--validate_every=200", "--warmup_steps=40"]
    flags += ["--learning_rate=0.008", "--batch_tokens=768"]
    for side, name in (("source", "mono.ja"), ("target", "mono.en")):
        (path := tmp_path_factory.mktemp("cipher") / name).write_text("\n".join(cipher_texts[name]))
        flags.append(f"--mono_{side}={path}")
    return build_once("unmt", lambda directory: run_trainer(*flags, f"--job_dir={directory}"))


@pytest.mark.gpu
@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_unmt_learns_a_cipher(unmt_job_dir, cipher_texts, source, target):
    sources, references = cipher_texts[f"test.{source}"], cipher_texts[f"test.{target}"]
    translator = Translator.load(unmt_job_dir / "export", direction=f"{source}-{target}")
    translations = translator.translate(sources)
    copy_bleu, bleu = (
        score_corpus(texts, references, "en")["bleu"].score for texts in (sources, translations)
    )
    assert bleu > copy_bleu + 30

    signatures = tf.saved_model.load(unmt_job_dir / "export/1").signatures
    gc.collect()  # a signature must outlive the object that it was loaded with
    outputs = signatures[f"translate_{source}_{target}"](text=tf.constant(sources))
    assert [text.decode() for text in outputs["translation"].numpy()] == translations


@pytest.mark.gpu
def test_unmt_export_is_served_in_both_directions(unmt_job_dir, cipher_texts):
    served_model = ServedModel(unmt_job_dir / "export/1")
    for source, target in DIRECTIONS:
        sources = cipher_texts[f"test.{source}"][:5]
        expected = Translator.load(unmt_job_dir, direction=f"{source}-{target}").translate(sources)
        outputs = served_model.predict(f"translate_{source}_{target}", text=sources)
        assert outputs["translation"] == expected


def test_translate_command_selects_a_direction(unmt_job_dir, run_module):
    text, flags = "i like the dog", (f"--model_dir={unmt_job_dir}", "--direction=en-ja")
    output = run_module("trainer.translate", *flags, stdin=text.encode()).stdout.decode()
    assert output.splitlines() == Translator.load(unmt_job_dir).reversed().translate([text])
    with pytest.raises(UserError, match="translates ja-en and en-ja, not ja-zh"):
        Translator.load(unmt_job_dir, direction="ja-zh")


def test_unmt_summaries_have_four_losses_and_the_dev_rates(unmt_job_dir):
    tags = read_summary_tags(unmt_job_dir)
    assert {tag for tag in tags if tag.startswith("loss/")} == {
        "loss/denoising_ja",
        "loss/denoising_en",
        "loss/back_translation_ja_en",
        "loss/back_translation_en_ja",
    }
    assert {"dev/copy_rate_ja_en", "dev/wrong_script_rate_en_ja", "dev/bleu"} <= tags


@pytest.mark.gpu
def test_unmt_resumes(
    run_trainer, corpus, tmp_path, interrupt_at_step, read_last_checkpoint, gpus, capsys
):
    """With unmerged strokes, private layers, parallel pairs and a parallel dev set."""
    uninterrupted, interrupted = tmp_path / "uninterrupted", tmp_path / "interrupted"
    flags = [flag.replace("/train.", "/test.") for flag in corpus.format_flags()]
    flags += [f"--mono_source={corpus.directory}/train.ja", f"--data_dir={tmp_path}/data"]
    flags += [f"--mono_target={corpus.directory}/train.zh", "--corpus_weights=1,1,1"]
    flags += ["--model=unmt", "--level=stroke", "--nomerges", "--private_layers=1", "--noexport"]
    flags += ["--train_steps=8", "--warmup_steps=2", "--dropout=0.2", "--batch_tokens=768"]
    flags += [] if gpus else ["--cpu_replicas=2"]
    run_trainer(*flags, f"--job_dir={uninterrupted}")
    assert "mean dev BLEU" in capsys.readouterr().err
    assert {"loss/supervised_ja_zh", "loss/supervised_zh_ja"} <= read_summary_tags(uninterrupted)

    with interrupt_at_step(3):
        run_trainer(*flags, f"--job_dir={interrupted}")
    run_trainer(*flags, f"--job_dir={interrupted}")
    actual, expected = map(read_last_checkpoint, (interrupted, uninterrupted))
    if gpus:  # their reductions are not deterministic
        assert actual.state["position"] == expected.state["position"]
        assert actual.state["optimizer"]["updates"] > 3
    else:
        assert actual == expected
