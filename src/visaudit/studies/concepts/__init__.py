"""Tests of whether a concept explanation deserves belief."""
