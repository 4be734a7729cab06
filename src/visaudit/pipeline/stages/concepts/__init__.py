"""The stages of the concepts study."""
