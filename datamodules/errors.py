"""What goes wrong with data."""


class DataError(Exception):
    """Data that cannot be used. The message names the file, the cause and the remedy."""


class UnsuitableCohortError(DataError):
    """Sound data that lacks what a protocol needs, such as a second site."""
