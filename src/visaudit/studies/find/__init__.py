"""FIND (Schwettmann et al. 2023): interpreting a black-box function by querying it."""
