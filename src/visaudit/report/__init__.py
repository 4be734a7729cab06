"""Figures and tables, drawn from saved results alone."""
