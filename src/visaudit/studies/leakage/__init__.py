"""Does a concept bottleneck tell the truth?"""
