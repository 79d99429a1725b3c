"""The agent's business data: finding, reading and seeding it."""
