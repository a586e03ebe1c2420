class CommandFailed(Exception):
    """A failure whose message tells the user what happened and what to do about it."""
