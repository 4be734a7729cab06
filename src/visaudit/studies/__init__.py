"""One package for each study. No study imports another."""
