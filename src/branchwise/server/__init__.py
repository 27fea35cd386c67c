"""The HTTP service, the MCP server and the viewer's server."""
