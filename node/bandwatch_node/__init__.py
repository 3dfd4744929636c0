"""The node: source -> detector -> spool -> uplink."""
