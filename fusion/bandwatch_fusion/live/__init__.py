"""The present: each zone's verdict and its last minutes, in memory."""
