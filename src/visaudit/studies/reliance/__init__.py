"""Which visual attribute moves a model's score?"""
