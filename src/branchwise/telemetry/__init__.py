"""An incident's exports, read onto one clock, and what changed in them."""
