"""Compares two audits: which findings are gone, remain or are new, and of which nothing can be said."""
