from benchmarks.peers.token_files import decode_lines, encode_lines, write_vocabulary
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


def test_encode_lines_round_trips_within_peer_vocabulary(corpus, tmp_path):
    pairs = list(zip(corpus.read_lines("dev.ja"), corpus.read_lines("dev.zh")))
    vocabulary = train_vocabularies(pairs, VocabularySettings(), ("ja", "zh")).target
    texts = [*corpus.read_lines("test.zh"), "", "𠮷 x"]
    lines = encode_lines(vocabulary, texts, append_eos=True)
    write_vocabulary(tmp_path / "vocabulary", vocabulary)
    tokens = (tmp_path / "vocabulary").read_text().split()
    assert tokens[:3] == ["<blank>", "<s>", "</s>"] and len(tokens) == len(vocabulary)
    assert set(" ".join(lines).split()) <= set(tokens)
    assert decode_lines(vocabulary, lines) == texts
