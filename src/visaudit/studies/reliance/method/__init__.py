"""The reliance agent and its benchmark. They take arrays, return frozen results, open no file and draw nothing."""
