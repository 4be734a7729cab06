"""Object masks and image edits."""
