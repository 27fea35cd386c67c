"""Golden sets, and how well each method does on them."""
