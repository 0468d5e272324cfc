"""Training on parallel text."""

import math

from subchar_tf.core.backend import keras, tf
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.job.checkpoints import assign_weights
from subchar_tf.job.loading import load_model
from subchar_tf.models.base import build_model
from subchar_tf.tokenization.mpe_tags import Pieces
from trainer.config.ancestry import find_parent_dataset
from trainer.config.job_config import JobConfig
from trainer.engine.task import BatchContext, Loss, Objective
from trainer.evaluation.validation import Validator
from trainer.tasks.loss import compute_row_losses


class SupervisedTask:
    """Create it in the strategy's scope."""

    validator_type = Validator

    def __init__(self, config: JobConfig) -> None:
        self.config, self.pools_source = config, bool(config.model.settings.pooling)
        keras.utils.set_random_seed(config.training.seed)
        options = config.device.dtype_policy, config.training.dropout
        self.model = build_model(config.model.settings, config.model.vocabularies, *options)

    def pretrain_embeddings(self) -> None:
        """Parallel text needs no pretraining."""

    def initialize_weights(self) -> None:
        if self.config.job.init_from:
            parent = load_model(self.config.job.init_from).model
            assign_weights(self.model.get_named_variables(), parent.get_named_variables())
            return
        self.pretrain_embeddings()
        if self.config.training.copying_start:
            self.model.initialize_for_copying(self.config.training.seed)

    def count_token_flops(self) -> tuple[float, float]:
        """Counts 6 for each weight that multiplies the position. Attention scores are left out."""
        output_size = math.prod(self.model.target_embedding.table.shape)
        return 6 * self.model.encoder.count_params(), 6 * (
            self.model.decoder.count_params() + output_size
        )

    def build_objective(self) -> Objective:
        def compute_loss(source: Pieces, target: Pieces, context: BatchContext) -> Loss:
            smoothing = self.config.training.label_smoothing
            row_losses = compute_row_losses(
                self.model, source, target, smoothing, context.packed_length
            )
            return Loss(*tf.unstack(tf.reduce_sum(row_losses, 0), 3))

        return Objective(compute_loss)

    def build_validator(self) -> Validator:
        model_config = self.config.model
        # On a CPU, dropping finished sentences gains more than compiling.
        compiled = self.config.device.xla and bool(tf.config.list_logical_devices("GPU"))
        arguments = self.model, model_config.vocabularies, model_config.language_pair
        dataset = self.config.dataset
        parent = find_parent_dataset(self.config.job.init_from, dataset)
        return self.validator_type(Pipeline(*arguments, compiled=compiled), dataset, parent)
