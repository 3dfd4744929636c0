"""The paper's experiment: every method on the same simulated frames, scored against the truth."""
