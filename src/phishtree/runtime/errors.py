"""The one error that means "your input", as opposed to "our fault"."""


class InputError(ValueError):
    """Bad data, a bad file or a bad parameter. The message is one line that names the cause."""
