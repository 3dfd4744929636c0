"""The `bandwatch` command."""
