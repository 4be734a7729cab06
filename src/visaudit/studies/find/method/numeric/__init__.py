"""Functions of a number: their families, the default interpreter and the scores."""
