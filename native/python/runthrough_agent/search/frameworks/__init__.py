"""For each driver, the way to its tools with no model."""
