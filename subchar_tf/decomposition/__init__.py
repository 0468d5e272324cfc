"""Tables that decompose Han characters into components and strokes. Imports no TensorFlow."""
