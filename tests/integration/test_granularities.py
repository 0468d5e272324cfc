"""Each granularity from raw text to an export."""

import numpy as np
import pytest

from subchar_tf import UserError
from subchar_tf.core.backend import tf

PAIR_COUNT = 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "target", "flags"),
    [
        ("ja", "zh", "--level=word --target_level=ideo --char_map --subword_dropout=0.05"),
        ("zh", "en", "--level=word --nojoint_vocab"),
        ("zh", "ja", "--level=char --merge_scope=word --char_map"),
        ("en", "ja", "--level=char --nomerges"),
        ("ja", "zh", "--level=ideo_finest --nomerges --noidcs --ids_table={table}"),
        ("zh", "ja", "--level=stroke --kana --algorithm=unigram --merge_scope=phrase"),
        ("ja", "zh", "--level=stroke --kana --nomerges --train_steps=600 --learning_rate=0.01"),
    ],
)
def test_export_reproduces_training_pairs(corpus, run_trainer, tmp_path, source, target, flags):
    (tmp_path / "ids.txt").write_text("U+6211\t我\t⿰手戈\n", encoding="utf-8")
    pairs = zip(corpus.read_lines(f"train.{source}"), corpus.read_lines(f"train.{target}"))
    pairs = sorted(dict(pairs).items(), key=lambda pair: len("".join(pair)))
    sources, targets = zip(*pairs[:PAIR_COUNT])
    corpus_flags = []
    for side, language, lines in (("source", source, sources), ("target", target, targets)):
        (path := tmp_path / f"train.{language}").write_text("\n".join(lines), encoding="utf-8")
        corpus_flags += [f"--train_{side}={path}", f"--dev_{side}={path}"]
    run_trainer(
        *corpus_flags,
        f"--job_dir={tmp_path}/job",
        "--keep=overlap",
        *("--train_steps=150", "--warmup_steps=30", "--learning_rate=0.02", "--dropout=0"),
        *flags.format(table=tmp_path / "ids.txt").split(),
    )
    export_path = tmp_path / "job/export/1"
    model = tf.saved_model.load(str(export_path))
    translations = model.signatures["serving_default"](text=tf.constant(sources))["translation"]
    assert np.mean(translations.numpy() == [target.encode() for target in targets]) >= 0.75

    tuning_flags = (f"--job_dir={tmp_path}/tuned", f"--init_from={export_path}")
    with pytest.raises(UserError, match=r"--vocab_size=9000 conflicts with --vocab_size=\d+"):
        run_trainer(*corpus_flags, *tuning_flags, "--vocab_size=9000")
