"""The one exception that means "the user's input is wrong"."""


class InputError(ValueError):
    """Bad input. The message names the file or key and the cause, and is shown without a traceback."""
