"""The unattended node: from sweeps to reports, under the orders of a center."""
