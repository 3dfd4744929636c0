"""What users ask of a stream of decisions: its signals, free channels, events, survey, plot and exports."""
