"""FIND: interpreting a black-box function by querying it."""
