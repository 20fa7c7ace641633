from .programs import tw  # noqa: F401
