"""The named datasets: their downloads and their loaders."""
