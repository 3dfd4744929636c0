"""From the nodes' connections to checked reports: who may speak, how fast, and what is known of each node."""
