import re
from itertools import combinations

import pytest

from tfrecords_builder.demo import LANGUAGES
from tfrecords_builder.demo.lexicon import parse_class_names, read_data_lines


def test_lexicon_defines_all_referenced_names(lexicon):
    names = {name for word in lexicon for name in word.takes}
    for slots in list(read_data_lines("patterns.txt"))[::4]:
        names |= parse_class_names(",".join(re.findall(r"[=&]([\w,]+)", slots)))
    assert names - {name for word in lexicon for name in word.classes} == set()


@pytest.mark.parametrize("language", LANGUAGES)
def test_lexicon_disambiguates_homographs_by_context(lexicon, language):
    by_form = {}
    for word in lexicon:
        by_form.setdefault(word.forms[language][""], []).append(word)
    for form, words in by_form.items():
        for first, second in combinations(words, 2):
            assert first.takes or second.takes, form
            if ("past" in first.forms["en"]) == ("past" in second.forms["en"]):
                assert not any(map(second.is_compatible, filter(first.is_compatible, lexicon)))
