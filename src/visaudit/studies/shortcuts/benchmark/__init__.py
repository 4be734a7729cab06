"""The benchmark of the swap tests: models trained with a known shortcut, their twins, and other methods beside ours."""
