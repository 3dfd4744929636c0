"""Getting each report to the center: the conversation, the spool, and the cap on traffic."""
