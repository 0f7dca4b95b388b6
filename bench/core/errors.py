class InputError(ValueError):
    """The user's input cannot work. The message names the cause and the remedy."""
