"""The error of a handler."""


class Error(Exception):
    """A message for the job's user. Any other exception is reported as a crash, with its line."""
