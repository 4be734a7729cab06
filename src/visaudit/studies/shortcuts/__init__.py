"""Swap tests: what do the photos of a class share, besides the object, that the model uses?"""
