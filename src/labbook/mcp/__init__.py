"""A Model Context Protocol server, through which an agent reads the notebook and, if allowed, keeps it."""
