"""`visaudit audit`: the studies on one model and one folder of photos, with nothing to configure."""
