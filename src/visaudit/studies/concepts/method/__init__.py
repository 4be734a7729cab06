"""The explanations and their tests. They take arrays, return frozen results, open no file and draw nothing."""
