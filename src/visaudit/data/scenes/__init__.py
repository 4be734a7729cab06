"""Generated scenes whose right answers are known."""
