import pytest

from subchar_tf import UserError
from tfrecords_builder.vocabulary.settings import VocabularySettings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"kana": True}, "--kana needs --level=stroke"),
        ({"level": "char", "idcs": False}, "--noidcs needs --level=ideo or"),
        ({"level": "word", "ids_table": "ids.txt"}, "--ids_table=ids.txt needs"),
        ({"level": "word", "merges": False}, "--nomerges needs --level=char or"),
        ({"level": "word", "algorithm": "unigram"}, "--algorithm=unigram needs"),
        ({"merges": False, "merge_scope": "word"}, "--merge_scope=word contradicts --nomerges"),
    ],
)
def test_vocabulary_settings_reject_conflicts(flags, message):
    with pytest.raises(UserError, match=message):
        VocabularySettings.from_flags(flags)
