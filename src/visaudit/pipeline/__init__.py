"""The reproduction pipeline: typed parameters, DVC stages and their runner."""
