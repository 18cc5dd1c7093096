"""A method and a task for fieldbench, registered in pyproject.toml."""
