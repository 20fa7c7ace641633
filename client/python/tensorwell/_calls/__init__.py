"""A module for each call of the API: its request, and its result as Python has it."""
