"""The failure that ends a command."""


class Failure(Exception):
    """Its message is for the user: what is wrong, and what to do about it."""
