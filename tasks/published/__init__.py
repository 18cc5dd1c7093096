"""The published sets: where they are, and how they get into the cache."""
