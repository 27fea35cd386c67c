"""Compares short texts, such as two answers, as they are written."""


def normalised(text: str) -> str:
    """Equal for two texts that differ only in case, spacing or a full stop."""
    return " ".join(text.casefold().split()).rstrip(".")
