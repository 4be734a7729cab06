"""The stages of the leakage study."""
