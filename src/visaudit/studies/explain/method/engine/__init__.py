"""Compiled searches over sets of concepts. They never touch an embedding."""
