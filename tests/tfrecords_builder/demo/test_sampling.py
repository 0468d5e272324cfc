import json
import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from tfrecords_builder.demo import LANGUAGES, generate_corpus
from tfrecords_builder.demo.sampling import MAX_TRIPLES


@pytest.fixture(scope="module")
def demo_corpus():
    return generate_corpus()


def count_triples(demo_corpus):
    return {split: len(triples) for split, triples in demo_corpus.items()}


def test_generate_corpus_returns_requested_sizes(demo_corpus):
    assert count_triples(demo_corpus) == {"train": 20000, "dev": 300, "test": 300}
    small_corpus = generate_corpus(train_size=400, held_out_size=20)
    assert count_triples(small_corpus) == {"train": 400, "dev": 20, "test": 20}


@pytest.mark.parametrize(
    "arguments", [{"train_size": -1}, {"held_out_size": -1}, {"train_size": MAX_TRIPLES}]
)
def test_generate_corpus_rejects_invalid_sizes(arguments):
    with pytest.raises(ValueError, match=r"sizes must be"):
        generate_corpus(**arguments)


@pytest.mark.slow
def test_generate_corpus_reaches_max_triples():
    assert len(generate_corpus(train_size=MAX_TRIPLES, held_out_size=0)["train"]) == MAX_TRIPLES


@pytest.mark.parametrize("language", LANGUAGES)
def test_generate_corpus_yields_unique_sentences(demo_corpus, language):
    sentences = [triple[language] for triples in demo_corpus.values() for triple in triples]
    assert len(set(sentences)) == len(sentences)


def test_generate_corpus_test_split_depends_on_seed_only(demo_corpus):
    assert generate_corpus(train_size=10)["test"] == demo_corpus["test"]
    assert generate_corpus(seed=1, train_size=10)["test"] != demo_corpus["test"]


def test_generate_corpus_is_independent_of_hash_seed(demo_corpus):
    script = "import json, tfrecords_builder.demo as demo\n"
    script += "print(json.dumps(demo.generate_corpus(train_size=700)))"
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": "12345"},
    )
    assert json.loads(output) == demo_corpus | {"train": demo_corpus["train"][:700]}


def test_generate_corpus_uses_each_word_at_least_twenty_times(demo_corpus, lexicon):
    for word in lexicon:
        ja, zh, en = (word.forms[language] for language in LANGUAGES)
        stem, chinese = ja["stem"][:-1] if "stem" in ja else ja[""], zh[""]
        english = [form.lower() for form in en.values()] + [en[""].split()[0].lower()]
        triples = (
            triple
            for triple in demo_corpus["train"]
            if chinese in triple["zh"]
            and stem in triple["ja"]
            and any(form in triple["en"].lower() for form in english)
        )
        assert len(list(islice(triples, 20))) == 20, en[""]


def test_generate_corpus_yields_short_complete_sentences(demo_corpus):
    regexes = {
        "ja": r"[ぁ-ヿ一-鿿、]{5,21}。",
        "zh": r"[一-鿿，]+[。？]",
        "en": r"[A-Z][A-Za-z'.,-]*( [A-Za-z'.,-]+)+[.?]",
    }
    for triple in demo_corpus["train"]:
        assert tuple(triple) == LANGUAGES
        for language, regex in regexes.items():
            assert re.fullmatch(regex, triple[language]), triple


def test_generate_corpus_respects_selectional_restrictions(demo_corpus):
    matches = (re.search(r"is drinking (.+)\.", triple["en"]) for triple in demo_corpus["train"])
    drinks = {match[1] for match in matches if match}
    assert len(drinks) > 5
    assert all(re.search("water|tea|milk|coffee|juice|beer|wine|sake", drink) for drink in drinks)
