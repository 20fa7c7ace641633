from reference.programs import tw  # noqa: F401
