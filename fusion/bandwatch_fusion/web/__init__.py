"""The one HTTP port: the API, the metrics and the page, behind a guard."""
