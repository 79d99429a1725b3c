"""What a search needs of the agent's process: direct calls of its tools, snapshots of its data, and planted faults."""
