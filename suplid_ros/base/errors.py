"""The errors that users are meant to see."""


class SuplidError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class BadFrame(SuplidError):
    """One frame cannot be read or scored. The frames after it may be fine."""


class BlindFrame(BadFrame):
    """The frame was read, but does not show the road as it is now."""


def explained(error: BaseException) -> str:
    """The message, and for an error that nobody expected, its kind."""
    expected = isinstance(error, SuplidError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"
