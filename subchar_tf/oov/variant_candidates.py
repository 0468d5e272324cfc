"""For each out-of-vocabulary Han character, the in-vocabulary characters it may be a variant of."""

import collections
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from subchar_tf.core.languages import HAN_BASIC, is_han
from subchar_tf.decomposition.compiler import IDCS, STROKES, strip_suffix
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions

_MAX_FEATURES = 5
_GROUP_SIZE = 16
_FREQUENT_GROUPS, _FREQUENT_GROUPS_WITHOUT_FEATURES = 3, 40
_UNRELATED_PROBABILITY = 0.1  # that a variant shares no feature with its standard form: 個 and 个
_SMOOTHING = 0.002  # a relative frequency; limits the prior that a rare feature gives
_NON_COMPONENTS = dict.fromkeys(map(ord, IDCS + STROKES))


def _extract_features(character: str, decomposition: str) -> list[str]:
    """Returns the first and last component, each with the IDC; `character`; and all components."""
    symbols = strip_suffix(decomposition)
    components = symbols.translate(_NON_COMPONENTS)
    return [symbols[:2], symbols[-1] + symbols[0], character, *components][:_MAX_FEATURES]


class VariantCandidates(NamedTuple):
    group_ids: np.ndarray  # [HAN_BASIC, n]: the groups of each character; group 0 is empty
    code_points: np.ndarray  # [groups, _GROUP_SIZE]: the candidates
    priors: np.ndarray  # [groups, _GROUP_SIZE]: their probabilities without context


def build_variant_candidates(counts: Mapping[str, int], use_components: bool) -> VariantCandidates:
    """Groups the most frequent characters in `counts`: overall and, optionally, by feature."""
    table = load_decompositions(DecompositionSettings(level="ideo")) if use_components else {}
    frequent_count = _FREQUENT_GROUPS if use_components else _FREQUENT_GROUPS_WITHOUT_FEATURES
    ranked = sorted(filter(is_han, counts), key=lambda char: (-counts[char], char))
    total_count = max(sum(counts[char] for char in ranked), 1)
    by_feature = collections.defaultdict(list)
    for character in filter(table.__contains__, ranked):
        for feature in dict.fromkeys(_extract_features(character, table[character])):
            by_feature[feature].append(character)

    frequent_groups = (ranked[index * _GROUP_SIZE :] for index in range(frequent_count))
    groups = [group[:_GROUP_SIZE] for group in ([], *frequent_groups, *by_feature.values())]
    code_points, frequencies = np.zeros([2, len(groups), _GROUP_SIZE])
    for group_id, group in enumerate(groups):
        code_points[group_id, : len(group)] = [ord(char) for char in group]
        frequencies[group_id, : len(group)] = [counts[char] / total_count for char in group]
    unrelated = _UNRELATED_PROBABILITY if use_components else 1.0
    scales = (1 - unrelated) / _MAX_FEATURES / (frequencies.sum(1, keepdims=True) + _SMOOTHING)
    scales[: 1 + frequent_count] = unrelated
    priors = (frequencies * scales).astype(np.float32)

    feature_ids = {feature: index for index, feature in enumerate(by_feature, 1 + frequent_count)}
    group_ids = np.zeros([len(HAN_BASIC), frequent_count + _MAX_FEATURES * use_components], "int32")
    group_ids[:, :frequent_count] = np.arange(1, 1 + frequent_count)
    for row, character in zip(group_ids[:, frequent_count:], map(chr, HAN_BASIC)):
        if character not in counts and character in table:
            features = _extract_features(character, table[character])
            row[: len(features)] = [feature_ids.get(feature, 0) for feature in features]
    return VariantCandidates(group_ids, code_points.astype(np.int32), priors)
