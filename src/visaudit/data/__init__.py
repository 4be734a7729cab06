"""Datasets behind one image-set type, readers for users' files, scenes and words."""
