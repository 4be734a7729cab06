"""The Python API. Its public names are in `visaudit` itself."""
