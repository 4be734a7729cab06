"""The study of which concepts explain a model's behaviour.

It follows the public code of "Concept-Based Abductive and Contrastive Explanations for Behaviors of Vision Models",
which the docstrings here call the paper.
"""
