"""The explanation study's figures, tables and summary."""
