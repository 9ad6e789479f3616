"""Where a session's batch runs: in this process, or in a child for code that is not ours."""
