"""What a published claim is, and how it is judged by a study's tables."""
