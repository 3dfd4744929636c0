"""From a sweep to a decision: the default detector, the paper's methods and trained models."""
