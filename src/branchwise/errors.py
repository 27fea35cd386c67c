"""The failures that a caller can act on."""


class BranchwiseError(Exception):
    """Its message is written for the user, and names the cause."""


class InputError(BranchwiseError, ValueError):
    """Bad usage or input. The command exits with status 2."""


class ModelError(BranchwiseError):
    """The model cannot be used, and asking again would not help. The command exits with status 3."""
