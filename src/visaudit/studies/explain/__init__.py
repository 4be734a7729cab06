"""Which concepts explain a model's behaviour?"""
