"""The reference records, which the leaderboard reads."""
