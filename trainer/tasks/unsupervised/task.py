"""The `TrainingTask` of `--model=unmt`."""

from subchar_tf.core.console import log_message
from trainer.config.job_config import JobConfig
from trainer.engine.task import Objective
from trainer.evaluation.bidirectional_validation import BidirectionalValidator
from trainer.tasks.supervised import SupervisedTask
from trainer.tasks.unsupervised.corpus_sample import log_sharing_rate, read_corpus_sample
from trainer.tasks.unsupervised.embeddings import pretrain_table
from trainer.tasks.unsupervised.objective import build_unsupervised_objective


class UnsupervisedTask(SupervisedTask):
    validator_type = BidirectionalValidator

    def __init__(self, config: JobConfig) -> None:
        super().__init__(config)
        self.pools_source = False  # both sides are also targets

    def pretrain_embeddings(self) -> None:
        dataset, seed = self.config.dataset, self.config.training.seed
        piece_counts, sentences = read_corpus_sample(dataset)
        log_sharing_rate(piece_counts, dataset)
        if epochs := self.config.unsupervised.fasttext_epochs:
            log_message("Training fastText embeddings.")
            table, vocabulary = self.model.target_embedding.table, dataset.vocabularies.target
            table.assign(pretrain_table(table.numpy(), sentences, vocabulary, epochs, seed))

    def build_objective(self) -> Objective:
        config, smoothing = self.config, self.config.training.label_smoothing
        return build_unsupervised_objective(
            self.model, config.dataset, config.unsupervised, smoothing, config.device.xla
        )
