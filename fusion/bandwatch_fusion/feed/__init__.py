"""The feed of verdicts, for radios that must leave a channel when its owner returns."""
