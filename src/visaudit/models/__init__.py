"""The neural networks: classifiers, encoders, detectors and generators, with training and cached inference.

Start at `classifiers.Classifier`. Its models come from `sources/`, and `head_search` finds their last layer.
"""
