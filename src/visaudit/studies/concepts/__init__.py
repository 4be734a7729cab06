"""Tests of whether a concept explanation deserves belief: Overlooked Factors, ELUDE and UFO (Ramaswamy et al.)."""
