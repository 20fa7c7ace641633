"""Others' text in our messages."""


def printable(text: str) -> str:
    """Escapes, as `repr` does, all but line feeds that a terminal would act on or hide."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
