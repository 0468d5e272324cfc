import collections

from trainer.evaluation.slices import build_slices


def test_build_slices_groups_by_frequency_and_length():
    test_set = [("马", "a"), ("马鹰马", "b"), ("马马马马鲔", "c")]
    slices = build_slices(test_set, "zh", collections.Counter({"马": 21, "鹰": 20}))
    assert {name: "".join(text for _, text in pairs) for name, pairs in slices.items()} == {
        "rare": "b",
        "unseen": "c",
        "short": "a",
        "medium": "b",
        "long": "c",
        "traditional": "abc",
    }


def test_build_slices_converts_source_to_variant_forms():
    assert build_slices([("马鹰", "a")], "zh")["traditional"] == [("馬鷹", "a")]
    assert build_slices([("学校", "a")], "ja")["old_forms"] == [("學校", "a")]
    assert set(build_slices([("one", "a")], "en")) == {"short"}
