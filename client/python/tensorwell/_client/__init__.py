"""The client, which puts the other layers together."""
