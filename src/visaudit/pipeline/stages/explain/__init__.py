"""The stages of the explain study."""
