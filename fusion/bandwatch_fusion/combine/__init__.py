"""From the decisions of a zone's nodes to one verdict: rounds, alignment, trust and rules. No sockets and no clock."""
