"""Functions of a string: their operations, the default interpreter and the scores."""
