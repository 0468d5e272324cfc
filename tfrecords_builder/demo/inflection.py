"""The inflected forms of a word in each language, and English agreement within a sentence."""

import re
from collections.abc import Mapping

Forms = dict[str, str]  # text by form name; the form named "" is the dictionary form

# Last kana of a godan verb: the suffixes before ます, of the te-form, and before ない.
_GODAN_SUFFIXES = {
    "う": ("い", "って", "わ"),
    "く": ("き", "いて", "か"),
    "ぐ": ("ぎ", "いで", "が"),
    "す": ("し", "して", "さ"),
    "つ": ("ち", "って", "た"),
    "ぬ": ("に", "んで", "な"),
    "ぶ": ("び", "んで", "ば"),
    "む": ("み", "んで", "ま"),
    "る": ("り", "って", "ら"),
}
_VOWEL_SOUND = re.compile(r"(?!uni|use|eu)[aeiou]|hour|honest", re.IGNORECASE)
_CONSONANT_Y = re.compile(r"[^aeiou]y$")
_AGREEMENT_MARKER = re.compile(r"\[([^\]]+)\]")
# Forms for "I", for another singular subject, and for a plural subject.
_IRREGULAR_VERBS = {
    "be": ("am", "is", "are"),
    "was": ("was", "was", "were"),
    "have": ("have", "has", "have"),
    "go": ("go", "goes", "go"),
}


def inflect_japanese(word: str, features: Mapping[str, str]) -> Forms:
    """Verbs: stem, te, nai. Adjectives: stem, is, is_not, was (all polite). Nouns: counter."""
    forms = {"": word}
    if features.get("pos") == "verb":
        if word.endswith("する"):
            root, suffixes = word[:-2], ("し", "して", "し")
        elif "ichidan" in features:
            root, suffixes = word[:-1], ("", "て", "")
        else:
            root, suffixes = word[:-1], _GODAN_SUFFIXES[word[-1]]
        stem, te, negative = (root + suffix for suffix in suffixes)
        forms |= {"stem": stem, "te": te, "nai": negative + "ない"}
    elif features.get("pos") == "adjective":
        stem = word[:-1]
        if word.endswith("な"):
            suffixes = ("です", "ではありません", "でした")
        else:
            suffixes = ("いです", "くありません", "かったです")
        forms["stem"] = stem
        forms |= {name: stem + suffix for name, suffix in zip(("is", "is_not", "was"), suffixes)}
    elif "counter" in features:
        forms["counter"] = features["counter"]
    return forms


def inflect_chinese(word: str, features: Mapping[str, str]) -> Forms:
    """Nouns: at (the form after 在), measure."""
    forms = {"": word, "at": word + features.get("localizer", "")}
    if "measure" in features:
        forms["measure"] = features["measure"]
    return forms


def inflect_english(word: str, features: Mapping[str, str]) -> Forms:
    """Verbs: past, ing. Adjectives: more. Nouns: a, the, this, that, at, plural, vessels."""
    if features.get("pos") == "verb":
        return _inflect_english_verb(word, features)
    if features.get("pos") == "adjective":
        return {"": word, "more": features.get("more", f"more {word}")}
    kind = features.get("kind", "count")
    indefinite = f"an {word}" if _VOWEL_SOUND.match(word) else f"a {word}"
    definite = word if kind == "name" else f"the {word}"
    forms = {
        "": word,
        "a": indefinite if kind == "count" else word,
        "the": definite,
        "this": f"these {word}" if kind == "plural" else f"this {word}",
        "that": f"those {word}" if kind == "plural" else f"that {word}",
        "at": f"{features.get('at', 'at')} {definite}",
        "plural": features.get("plural", _add_s_suffix(word)) if kind == "count" else word,
    }
    if "vessels" in features:
        forms["vessels"] = features["vessels"]
    return forms


def apply_english_agreement(sentence: str, subject: str, is_plural: bool) -> str:
    """Inflects each `[verb]` in `sentence` to agree with `subject`, and capitalizes it."""
    person = 0 if subject == "I" else 2 if is_plural else 1

    def conjugate_verb(match: re.Match[str]) -> str:
        verb, space, particle = match[1].partition(" ")
        forms = _IRREGULAR_VERBS.get(verb, (verb, _add_s_suffix(verb), verb))
        return forms[person] + space + particle

    sentence = _AGREEMENT_MARKER.sub(conjugate_verb, sentence)
    return sentence[0].upper() + sentence[1:]


def _inflect_english_verb(phrase: str, features: Mapping[str, str]) -> Forms:
    verb, space, particle = phrase.partition(" ")
    root = verb + verb[-1] if "doubles" in features else verb.removesuffix("e")
    regular_past = verb[:-1] + "ied" if _CONSONANT_Y.search(verb) else root + "ed"
    return {
        "": phrase,
        "past": features.get("past", regular_past) + space + particle,
        "ing": root + "ing" + space + particle,
    }


def _add_s_suffix(word: str) -> str:
    if _CONSONANT_Y.search(word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
