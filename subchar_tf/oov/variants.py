"""Maps Han characters between their Japanese, Simplified and Traditional forms, with OpenCC."""

import functools
import itertools
import unicodedata
from collections.abc import Collection, Mapping

from subchar_tf.core.languages import HAN_UNIFIED_BLOCKS

_CROSS_LANGUAGE_CONFIGS = {("ja", "zh"): ("jp2t", "t2s"), ("zh", "ja"): ("s2t", "t2jp")}
_VARIANT_CONFIGS = {"zh": ("s2t", "t2s"), "ja": ("jp2t", "t2jp")}  # The last takes precedence.


@functools.cache
def _convert_characters(*configs: str) -> Mapping[str, str]:
    """Applies the OpenCC `configs` in order to each Han character. Returns those that change."""
    import opencc

    characters = [*map(chr, itertools.chain(*HAN_UNIFIED_BLOCKS))]
    text = "\n".join(characters)
    for config in configs:
        text = opencc.OpenCC(config).convert(text)
    forms = unicodedata.normalize("NFC", text).split("\n")
    return {char: form for char, form in zip(characters, forms, strict=True) if form != char}


def build_character_map(source_lang: str, target_lang: str) -> Mapping[str, str]:
    """Maps characters of `source_lang` to their form in `target_lang`, ignoring context."""
    return _convert_characters(*_CROSS_LANGUAGE_CONFIGS[source_lang, target_lang])


def find_vocabulary_variants(language: str, alphabet: Collection[str]) -> dict[str, str]:
    """Maps characters outside `alphabet` to a variant in `language` that is in `alphabet`."""
    tables = map(_convert_characters, _VARIANT_CONFIGS[language])
    pairs = (pair for table in tables for pair in table.items())
    return {char: form for char, form in pairs if char not in alphabet and form in alphabet}
