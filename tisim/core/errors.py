"""The one exception that means "the user's input is wrong"."""


def visible(text: str) -> str:
    r"""`text` with escapes such as \r for what a terminal would hide or act on. Line breaks stay."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


class InputError(ValueError):
    """Bad input. The message names the file or key and the cause, and is shown without a traceback."""

    def __str__(self) -> str:
        return visible(super().__str__())


def first_line(error: object) -> str:
    """Of a library's long message."""
    return str(error).strip().partition("\n")[0]
