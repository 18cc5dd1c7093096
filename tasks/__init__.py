"""The tasks that ship with fieldbench. Each registers through the `fieldbench.tasks` group."""
