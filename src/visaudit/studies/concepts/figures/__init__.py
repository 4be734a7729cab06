"""Figures, tables and sentences of the concepts study."""
