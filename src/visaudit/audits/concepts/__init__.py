"""Runs the concepts study on a model and its probe sets, or on saved arrays."""
