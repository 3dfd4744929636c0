"""Webhooks for new signals, rising floors and lost nodes."""
