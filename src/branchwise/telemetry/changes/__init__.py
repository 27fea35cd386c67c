"""Records of what people changed: deploys, settings and status notes."""
