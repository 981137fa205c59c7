"""File names are bytes, and need not be text at all."""

import os
import shlex


def readable_text(name: str) -> str:
    """With each byte that is not UTF-8 written as an escape, so that it can be stored or shown."""
    return os.fsencode(name).decode(errors="backslashreplace")


def shell_word(word: str) -> str:
    """Quoted for bash, so that it stays one argument of exactly these bytes."""
    if word == readable_text(word):
        return shlex.quote(word)
    plain = (chr(b) if chr(b).isalnum() and b < 128 else f"\\x{b:02x}" for b in os.fsencode(word))
    return f"$'{''.join(plain)}'"
