"""The judge for a model that can be trusted to reason."""
