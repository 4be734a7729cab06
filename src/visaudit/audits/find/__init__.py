"""Runs FIND on its benchmark, or on a function of the user's."""
