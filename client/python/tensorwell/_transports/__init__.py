"""The ways to an engine. They carry encoded messages, and know nothing of specs."""
