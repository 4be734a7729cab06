"""The stages of the reliance study."""
