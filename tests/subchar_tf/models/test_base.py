import pytest

from subchar_tf.layers.base import declare_muon_weight
from subchar_tf.tokenization.vocabulary import Vocabularies
from tests.micro_models import build_micro_model


@pytest.fixture
def model(stroke_vocabularies):
    return build_micro_model("transformer", stroke_vocabularies)


def test_build_model_gives_separate_vocabularies_separate_embeddings(
    model, stroke_vocabularies, dataset
):
    vocabularies = Vocabularies(stroke_vocabularies.source, dataset.vocabularies.target)
    names = build_micro_model("transformer", vocabularies).get_named_variables()
    assert names.keys() - model.get_named_variables().keys() == {"source_embedding/table"}


def test_get_muon_names_follows_declarations_not_names(model):
    expected = model.get_muon_names() | {"embedding/table"}
    declare_muon_weight(model.target_embedding.table)
    undeclared = model.output_gain.add_weight((4, 4), name="kernel")
    assert undeclared.path in model.get_named_variables()
    assert model.get_muon_names() == expected


def test_with_direction_rejects_the_reverse_of_a_supervised_model(model):
    assert model.with_direction(0, 1) is model
    with pytest.raises(ValueError, match="only from language 0 to language 1"):
        model.with_direction(1, 0)
