"""Runs the studies on a user's own files."""
