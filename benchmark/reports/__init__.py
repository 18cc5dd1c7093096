"""Tables and the leaderboard, made from records alone."""
