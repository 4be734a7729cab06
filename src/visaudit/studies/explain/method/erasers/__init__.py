"""The erasers. Each turns an embedding into the two questions that the engine asks."""
