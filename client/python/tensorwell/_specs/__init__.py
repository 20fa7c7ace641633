"""Specs, and the methods that make them. Nothing here can reach an engine by itself."""
