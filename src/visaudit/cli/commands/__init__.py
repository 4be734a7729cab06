"""The commands. Each module here has an `add_commands`, which `visaudit` finds by itself."""
