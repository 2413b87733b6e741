"""The failure that ends a command."""

import os
from pathlib import Path


class Failure(Exception):
    """Its message is for the user: what is wrong, and what to do about it."""


def check_writable(output: Path, option: str) -> None:
    """Now, rather than after minutes of measuring."""
    target = output if output.exists() else output.parent
    if output.is_dir() or not output.parent.is_dir() or not os.access(target, os.W_OK):
        raise Failure(f"cannot write {output}. Name another file with {option}.")
