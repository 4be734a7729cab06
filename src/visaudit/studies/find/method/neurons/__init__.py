"""Synthetic neurons: functions of a word, computed by a language model."""
