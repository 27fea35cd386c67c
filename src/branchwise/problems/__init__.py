"""The bundled problems, which `branchwise solve NAME` runs."""
