"""The errors that users are meant to see."""


class SuplidError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class BadFrame(SuplidError):
    """One frame cannot be read or scored. The frames after it may be fine."""
