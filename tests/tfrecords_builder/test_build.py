"""Tests of `build_records`, and of the command, manifest and shards of a dataset that it built."""

import gzip
import itertools
import json
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from subchar_tf.core import cli, files
from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.tokenization.mpe_tags import TAG_NAMES
from subchar_tf.tokenization.tokenizer import Tokenizer
from subchar_tf.tokenization.vocabulary import FIRST_BYTE, Kind
from tfrecords_builder import __main__ as build_command
from tfrecords_builder import build
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.flags import DATA_GROUPS, resolve_data_config
from tfrecords_builder.settings import SIDES
from tfrecords_builder.shards import read_shard

LANGUAGES = ("ja", "zh")
PAIRS = [(f"風景の写真が{count}枚ある。", f"有{count}张风景照片。") for count in range(400)]
DEV_PAIRS = [("今日は雨です。", "今天下雨。"), ("猫が好きです。", "我喜欢猫。")]


def write_pairs(directory, split, pairs, encodings=("utf-8", "utf-8")):
    """Writes `pairs` to line-aligned files, and returns their flags."""
    flags = []
    for side, language, lines, encoding in zip(SIDES, LANGUAGES, zip(*pairs), encodings):
        (directory / f"{split}.{language}").write_text("\n".join(lines) + "\n", encoding=encoding)
        flags.append(f"--{split}_{side}={directory / split}.{language}")
    return flags


def write_corpus(directory, train_pairs):
    return write_pairs(directory, "train", train_pairs) + write_pairs(directory, "dev", DEV_PAIRS)


def run_command(*flags):
    build_command.main(cli.parse_flags("", (build_command.OutputSettings, *DATA_GROUPS), flags))


def build_dataset(directory, *flags, vocabularies=None):
    config = resolve_data_config(cli.parse_flags("", DATA_GROUPS, ["--level=char", *flags]))
    return build.build_records(str(directory / "data"), config, vocabularies)


def read_examples(dataset):
    """Yields each record of `dataset`, parsed with protobuf instead of `read_shard`."""
    for record in tf.data.TFRecordDataset([path for path, _ in dataset.shards]):
        features = tf.train.Example.FromString(record.numpy()).features.feature
        yield {name: list(feature.int64_list.value) for name, feature in features.items()}


def decode_pairs(dataset):
    """Returns the text of each record of a character-level `dataset`."""
    piece_bytes = [
        bytes([index - FIRST_BYTE]) if kind == Kind.BYTE else text.encode()
        for index, (kind, text) in enumerate(dataset.vocabularies.source.pieces)
    ]
    return [
        tuple(b"".join(piece_bytes[i] for i in example[f"{side}_ids"]).decode() for side in SIDES)
        for example in read_examples(dataset)
    ]


def read_shard_bytes(dataset):
    return [Path(path).read_bytes() for path, _ in dataset.shards]


@pytest.fixture(scope="module")
def sharded_dataset(tmp_path_factory):
    """Three shards, built from `PAIRS`, a pair with an empty side and an overlong pair."""
    directory = tmp_path_factory.mktemp("sharded")
    flags = write_corpus(directory, [*PAIRS, ("", "空"), ("長い" * 150, "很长" * 150)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "PAIRS_PER_SHARD", 150)
        return build_dataset(directory, *flags)


@pytest.fixture(scope="module")
def vocabularies(sharded_dataset):
    return sharded_dataset.vocabularies


@pytest.fixture(scope="module")
def held_out_dataset(vocabularies, tmp_path_factory):
    """Built from `PAIRS` without dev files, in an existing empty directory."""
    directory = tmp_path_factory.mktemp("held_out")
    (directory / "data").mkdir()
    flags = write_pairs(directory, "train", PAIRS)
    return build_dataset(directory, *flags, vocabularies=vocabularies)


def test_build_records_shuffles_and_stores_each_pair_once(sharded_dataset):
    actual = decode_pairs(sharded_dataset)
    assert sorted(actual) == sorted(PAIRS)
    indices = [PAIRS.index(pair) for pair in actual]
    assert abs(np.corrcoef(indices, range(len(indices)))[0, 1]) < 0.2
    assert 0.4 < np.mean(np.diff(indices) > 0) < 0.6


def test_build_records_stores_decompositions_and_mpe_tags(tmp_path):
    flags = write_corpus(tmp_path, PAIRS[:2])
    dataset = build_dataset(tmp_path, *flags, "--level=stroke", "--nomerges")
    vocabulary, expected, actual = dataset.vocabularies.source, set(), set()
    for sentence in itertools.chain(*PAIRS[:2]):
        symbols, tags = "", []
        for character in sentence:
            decomposition = vocabulary.decompositions.get(character, character)
            inner_tags = [f"<{index}>" for index in range(1, len(decomposition) - 1)]
            symbols += decomposition
            tags += ["<b>", *inner_tags, "<e>"] if len(decomposition) > 1 else ["<w>"]
        expected.add((symbols, *tags))
    for example, side in itertools.product(read_examples(dataset), SIDES):
        symbols = "".join(vocabulary.pieces[piece_id].text for piece_id in example[f"{side}_ids"])
        actual.add((symbols, *(TAG_NAMES[tag_id] for tag_id in example[f"{side}_tags"])))
    assert actual == expected
    assert all("<3>" in sentence for sentence in actual)


def test_build_records_holds_out_dev_set(held_out_dataset):
    dev_pairs = list(zip(*held_out_dataset.read_dev_texts()))
    assert (len(dev_pairs), held_out_dataset.pair_count) == (20, 380)
    assert sorted(decode_pairs(held_out_dataset) + dev_pairs) == sorted(PAIRS)


def test_build_records_leaves_no_files_on_failure(vocabularies, tmp_path):
    flags = write_pairs(tmp_path, "train", PAIRS)
    with pytest.raises(UserError, match="--max_length"):  # raised after the shards are written
        build_dataset(tmp_path, *flags, "--max_length=3", vocabularies=vocabularies)
    (tmp_path / "train.zh").write_text("好\n" * 4, encoding="utf-8")
    with pytest.raises(UserError, match="has 400 lines"):
        build_dataset(tmp_path, *flags)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["train.ja", "train.zh"]


def test_build_records_rejects_non_empty_directory(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/notes").touch()
    with pytest.raises(UserError, match="is not empty"):
        build_dataset(tmp_path, *write_pairs(tmp_path, "train", PAIRS))


def test_build_records_fills_a_linked_volume_and_removes_leftovers(vocabularies, tmp_path):
    (volume := tmp_path / "volume").mkdir()
    (volume / "lost+found").mkdir()
    (leftover_path := Path(files.create_temporary_path(str(volume)))).mkdir()
    (tmp_path / "data").symlink_to(volume)
    inode = volume.stat().st_ino  # A mount point cannot be replaced.
    dataset = build_dataset(tmp_path, *write_corpus(tmp_path, PAIRS), vocabularies=vocabularies)
    assert PreparedDataset.find(str(volume)).pair_count == dataset.pair_count == len(PAIRS)
    assert (volume.stat().st_ino, leftover_path.exists()) == (inode, False)


def test_read_dev_texts_detects_reordered_lines(sharded_dataset, tmp_path):
    directory = shutil.copytree(sharded_dataset.directory, tmp_path / "data")
    lines = [f"{target}\n" for _, target in reversed(DEV_PAIRS)]
    (directory / "dev.target.txt").write_text("".join(lines), encoding="utf-8")
    with pytest.raises(UserError, match=r"dev\.target\.txt has changed"):
        PreparedDataset.find(str(directory)).read_dev_texts()


@pytest.mark.parametrize("encodings", [("shift_jis", "gb18030"), ("utf-16", "utf-16")])
def test_build_records_applies_encoding(held_out_dataset, vocabularies, tmp_path, encodings):
    flags = write_pairs(tmp_path, "train", PAIRS, encodings)
    with pytest.raises(UserError, match=r"train.ja, line 1: .*--encoding"):
        build_dataset(tmp_path, *flags)
    flags.append("--encoding=" + ",".join(dict.fromkeys(encodings)))
    dataset = build_dataset(tmp_path, *flags, vocabularies=vocabularies)
    assert read_shard_bytes(dataset) == read_shard_bytes(held_out_dataset)


def test_build_records_normalizes_nfd_spreadsheet(held_out_dataset, vocabularies, tmp_path):
    text = unicodedata.normalize("NFD", "".join(f"{zh};{ja}\r\n" for ja, zh in PAIRS))
    assert "か\u3099" in text
    path = tmp_path / "a.ja-zh.csv"
    path.write_text("Photos;\r\nzh;ja\r\n" + text, encoding="utf-8-sig")
    dataset = build_dataset(tmp_path, f"--train_file={path}", vocabularies=vocabularies)
    assert read_shard_bytes(dataset) == read_shard_bytes(held_out_dataset)


def test_build_records_treats_each_pattern_as_one_corpus(vocabularies, tmp_path, capsys):
    for name, pairs in {"a": PAIRS[:30], "b1": PAIRS[20:100], "b2": PAIRS[100:]}.items():
        write_pairs(tmp_path, name, pairs)
    flags = write_pairs(tmp_path, "dev", DEV_PAIRS) + [
        f"--train_{side}=" + ",".join(f"{tmp_path}/{name}.{language}" for name in ("a", "b*", "b1"))
        for side, language in zip(SIDES, LANGUAGES)
    ]
    dataset = build_dataset(tmp_path, *flags, vocabularies=vocabularies)
    examples = dict(zip(decode_pairs(dataset), read_examples(dataset)))
    assert [examples[pair]["corpus"][0] for pair in PAIRS] == [0] * 30 + [1] * 370
    assert dataset.manifest.corpus_pairs == [30, 370, 0]
    assert f"no pair of {tmp_path}/b1.ja" in capsys.readouterr().err


def test_build_records_applies_max_length_deviations(vocabularies, tmp_path):
    pairs = [("の" * (index + 20), "有" * (60 - index)) for index in range(40)]
    flags = [*write_corpus(tmp_path, pairs), "--max_length_deviations=1"]
    dataset = build_dataset(tmp_path, *flags, vocabularies=vocabularies)
    # The mean lengths are 39.5 and 40.5, and the standard deviation is 11.5.
    assert dataset.manifest.piece_limits == {"source": 51, "target": 52}
    assert sorted(decode_pairs(dataset)) == pairs[8:32]
    assert dataset.manifest.dropped["too_many_pieces"]["pairs"] == 16


def test_build_records_trains_vocabulary_on_overlong_pairs(tmp_path):
    line = "".join(map(chr, range(0x9A00, 0x9A00 + 300)))
    flags = write_corpus(tmp_path, [*PAIRS[:5], (line[::-1] + "です", line)])
    dataset = build_dataset(tmp_path, *flags, "--level=stroke")
    vocabulary = dataset.vocabularies.target
    ids = Tokenizer(vocabulary).encode(tf.constant([line])).values.numpy()
    assert [vocabulary.pieces[piece_id].kind for piece_id in ids] == [Kind.END] * 300
    assert (dataset.pair_count, dataset.manifest.dropped["too_many_pieces"]["pairs"]) == (5, 1)


def test_build_records_rejects_empty_training_set(tmp_path):
    flags = write_pairs(tmp_path, "train", PAIRS[:1])
    with pytest.raises(UserError, match="too few pairs"):
        build_dataset(tmp_path, *flags)
    with pytest.raises(UserError, match="--keep=overlap"):
        build_dataset(tmp_path, *flags, *write_pairs(tmp_path, "dev", PAIRS[:1]))


@pytest.mark.parametrize(
    ("text", "message"), [("\n\n", "too few"), ("你们好\n这是\n", "wrong_script")]
)
def test_build_records_reports_invalid_monolingual_file(corpus, tmp_path, text, message):
    (tmp_path / "invalid.ja").write_text(text, encoding="utf-8")
    flags = f"--mono_source={tmp_path}/invalid.ja", f"--mono_target={corpus.directory}/dev.zh"
    with pytest.raises(UserError, match=rf"invalid\.ja\b.*{message}"):
        build_dataset(tmp_path, *flags)
    assert [path.name for path in tmp_path.iterdir()] == ["invalid.ja"]


def test_build_records_rejects_monolingual_text_that_is_the_dev_set(corpus, tmp_path):
    flags = [flag.replace("--dev", "--mono") for flag in corpus.format_flags()[2:]]
    with pytest.raises(UserError, match=r"monolingual text: .*20 overlap"):
        build_dataset(tmp_path, *flags, *corpus.format_flags()[2:])


def test_main_uses_the_vocabulary_defaults_of_unmt_for_monolingual_text(tmp_path, monkeypatch):
    configs = []
    monkeypatch.setattr(build, "build_records", lambda _, config: configs.append(config.vocabulary))
    run_command("--mono_source=a.ja", "--mono_target=a.zh", f"--data_dir={tmp_path}")
    assert [(config.merge_scope, config.vocab_size) for config in configs] == [("word", 8000)]


def test_manifest_matches_shards(sharded_dataset):
    manifest = json.loads(Path(sharded_dataset.directory, "manifest.json").read_bytes())
    pair_counts = [len(list(tf.data.TFRecordDataset(path))) for path, _ in sharded_dataset.shards]
    assert list(manifest["shards"].values()) == pair_counts
    assert len(pair_counts) == 3
    assert (manifest["format_version"], manifest["corpus_pairs"]) == (1, [400])
    for side in SIDES:
        lengths = [len(example[f"{side}_ids"]) for example in read_examples(sharded_dataset)]
        assert manifest["pieces"][side] == sum(lengths)
        assert manifest["bitext"][f"longest_{side}"] == max(lengths)
    drop_counts = {reason: entry["pairs"] for reason, entry in manifest["dropped"].items()}
    assert drop_counts == {"empty": 1, "too_many_pieces": 1}
    assert manifest["dropped"]["empty"]["examples"] == [["", "空"]]
    loaded_dataset = PreparedDataset.find(sharded_dataset.directory)
    assert loaded_dataset == sharded_dataset
    assert list(zip(*loaded_dataset.read_dev_texts())) == DEV_PAIRS


def test_fingerprint_depends_on_direction(vocabularies, tmp_path):
    (path := tmp_path / "a.tsv").write_text("ja\tzh\n" + "\n".join(map("\t".join, PAIRS)), "utf-8")
    fingerprints = set()
    for source, target in (LANGUAGES, LANGUAGES[::-1]):
        flags = f"--train_file={path}", f"--source_lang={source}", f"--target_lang={target}"
        dataset = build_dataset(tmp_path / source, *flags, vocabularies=vocabularies)
        fingerprints.add(dataset.fingerprint)
    assert len(fingerprints) == 2


def test_read_shard_matches_protobuf_and_rejects_truncated_file(sharded_dataset, tmp_path):
    path, pair_count = sharded_dataset.shards[0]
    target = read_shard(path, pair_count).target
    rows = [row.tolist() for row in np.split(target.ids, target.row_splits[1:-1])]
    expected = [example["target_ids"] for example in read_examples(sharded_dataset)]
    assert rows == expected[:pair_count]
    for byte_count in (0, 1000):
        (tmp_path / "truncated").write_bytes(Path(path).read_bytes()[:byte_count])
        with pytest.raises(UserError, match="truncated"):
            read_shard(str(tmp_path / "truncated"), pair_count)


def test_main_identifies_corpus_by_content(sharded_dataset, tmp_path, capsys):
    directory = Path(sharded_dataset.directory)
    original_files = {path: path.read_bytes() for path in directory.iterdir()}
    flags = [f"--data_dir={directory}", *write_pairs(tmp_path, "dev", DEV_PAIRS)]
    for side, language in zip(SIDES, LANGUAGES):
        content = directory.with_name(f"train.{language}").read_bytes()
        (tmp_path / f"moved.{language}.gz").write_bytes(gzip.compress(content))
        flags.append(f"--train_{side}={tmp_path}/moved.{language}.gz")
    run_command(*flags)
    assert "up to date" in capsys.readouterr().err
    with pytest.raises(UserError, match="--level=stroke conflicts with --level=char"):
        run_command(*flags, "--level=stroke")
    with pytest.raises(UserError, match="built from other data"):
        run_command(*flags, *write_pairs(tmp_path, "train", PAIRS[1:]))
    assert {path: path.read_bytes() for path in directory.iterdir()} == original_files
