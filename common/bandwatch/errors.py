"""The error that users see."""


class BandwatchError(ValueError):
    """Bad input or set-up. The message is one line that names the cause and, where there is one, the fix."""
