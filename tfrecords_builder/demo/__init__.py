"""A synthetic Japanese, Chinese and English corpus from a model-written lexicon and patterns.

It is small and regular enough to learn on a CPU in minutes. Scores on it show that the pipeline
works; they say nothing about translating real text.
"""

from tfrecords_builder.demo.lexicon import LANGUAGES
from tfrecords_builder.demo.sampling import generate_corpus

__all__ = ["LANGUAGES", "generate_corpus"]
