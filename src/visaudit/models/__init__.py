"""Classifiers, image–text encoders, training and cached inference."""
