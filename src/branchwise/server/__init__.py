"""Doors over a network or a pipe: the HTTP service, the MCP server and the viewer."""
