"""The center's commands."""
