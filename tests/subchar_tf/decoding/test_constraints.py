from subchar_tf.core.backend import tf
from subchar_tf.decoding.constraints import add_repetition_constraint
from subchar_tf.decoding.greedy import greedy_search
from subchar_tf.decoding.loop import SearchInputs, StepOutput
from subchar_tf.tokenization.vocabulary import EOS
from tests.subchar_tf.decoding.trigram_model import VOCAB_SIZE, strip_padding


def test_repetition_constraint_ends_a_phrase_at_max_repeats():
    phrase = [3, 4, 5, 5, 4]

    def run_step(memory, state, ids, position):
        logits = 5 * tf.one_hot([phrase[position % 5]], VOCAB_SIZE) + tf.one_hot(EOS, VOCAB_SIZE)
        return StepOutput(tf.nn.log_softmax(logits), None, state)

    inputs = SearchInputs(run_step, tf.zeros([1]), tf.zeros([1]), tf.constant([40]))
    assert strip_padding(greedy_search(inputs).ids[0, 0]) == phrase * 8
    constrained = add_repetition_constraint(inputs, 1, 4, tf.ones([VOCAB_SIZE], tf.bool))
    assert strip_padding(greedy_search(constrained).ids[0, 0]) == [*phrase * 4, EOS]
