"""The stages of the find study."""
