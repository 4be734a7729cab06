"""FIND's functions, interpreters and scores. Nothing here writes a file or draws a figure."""
