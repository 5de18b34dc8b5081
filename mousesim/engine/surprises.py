"""What compiled code raises when it has to be compiled again."""


class Surprise(BaseException):
    """Compiled code assumed what has proved false. That has been noted, so try again.

    Its arguments are the attributes at fault.
    """
