"""One module per DVC stage. Each reads, calls and writes."""
