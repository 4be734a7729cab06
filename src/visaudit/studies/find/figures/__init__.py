"""The figures and tables of FIND."""
