import re

from subchar_tf.core.backend import tf
from tests.micro_models import build_micro_model, encode_texts


def test_with_direction_selects_the_private_layers_of_each_language(stroke_vocabularies):
    layer_counts = {"encoder_layers": 2, "decoder_layers": 2, "private_layers": 1}
    model = build_micro_model("unmt", stroke_vocabularies, **layer_counts)
    pieces, variables = encode_texts(stroke_vocabularies.source, "山"), model.get_named_variables()

    def list_used_blocks(network):
        with tf.GradientTape() as tape:
            hidden = network.run_teacher_forcing(pieces, pieces).hidden
        names = (name for name, x in tape.gradient(hidden, variables).items() if x is not None)
        return {match[0] for name in names if (match := re.match(r".*coder_\d", name))}

    shared_blocks = {"encoder_1", "decoder_0"}
    assert list_used_blocks(model) == shared_blocks | {"encoder_0", "decoder_1"}
    for source_id, encoder_block in enumerate(["encoder_0", "other_encoder_0"]):
        for target_id, decoder_block in enumerate(["other_decoder_0", "decoder_1"]):
            actual = list_used_blocks(model.with_direction(source_id, target_id))
            assert actual == shared_blocks | {encoder_block, decoder_block}
