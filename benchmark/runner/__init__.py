"""From a request to records: planning, worker processes, and the loop that methods run in."""
