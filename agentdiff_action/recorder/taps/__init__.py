"""One tap for each HTTP client, and for the ways round them. They run in the agent's process."""
