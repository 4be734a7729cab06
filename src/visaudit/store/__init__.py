"""Versioned, atomic result files and the content-keyed cache."""
