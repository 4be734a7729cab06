"""The DVC stages, which read, call and write. Each folder holds one study's, and each file is shared."""
