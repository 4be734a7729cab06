"""Probes, regressions, intervals and tests."""
