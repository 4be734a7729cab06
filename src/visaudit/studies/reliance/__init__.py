"""The reliance study, which finds the visual attributes that move a model's score within one concept."""
