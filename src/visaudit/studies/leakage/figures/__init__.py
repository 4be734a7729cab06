"""The leakage study's figures, tables and verdict."""
