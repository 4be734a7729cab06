"""Figures, tables and pages of the reliance study."""
