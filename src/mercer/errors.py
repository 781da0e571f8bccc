"""The one error that means "your input cannot be used"."""


class InputError(ValueError):
    """An argument, file or option is unusable. The message names the cause; the command line exits with 2."""
