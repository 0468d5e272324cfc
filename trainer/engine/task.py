"""The interface between the training loop and what it trains."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.mpe_tags import Pieces
from trainer.evaluation.validation import Validator


class BatchContext(NamedTuple):
    """What an objective may know of a batch besides its text."""

    corpus_indices: tf.Tensor  # [batch]: the corpus of each row
    seed: tf.Tensor  # int64 [2], unique to this batch
    progress: tf.Tensor  # the completed fraction of training
    packed_length: int = 0  # source positions in a packed row; 0 if each row holds one pair


class Loss(NamedTuple):
    """Sums over a batch. They are normalized by the token count of the global batch."""

    total: tf.Tensor
    cross_entropy: tf.Tensor  # without label smoothing
    token_count: tf.Tensor
    terms: tf.Tensor = ()  # [terms, 2]: each term's part of `total` and of `token_count`


class Objective(NamedTuple):
    compute_loss: Callable[[Pieces, Pieces, BatchContext], Loss]
    term_names: tuple[str, ...] = ()


class TrainingTask(Protocol):
    model: Any  # has `get_named_variables` and `get_muon_names`
    pools_source: bool  # whether a source character takes one position, however it is split

    def initialize_weights(self) -> None:
        """Sets the weights of a job that has no checkpoint."""

    def count_token_flops(self) -> tuple[float, float]:
        """Estimates the operations of training on one source and on one target position."""

    def build_objective(self) -> Objective: ...

    def build_validator(self) -> Validator: ...
