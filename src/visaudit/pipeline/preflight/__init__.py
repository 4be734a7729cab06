"""What a costly profile lacks, and what it will take, said before any work."""
