"""The fusion center: ingest -> align -> combine -> store -> metrics, API, page and feed."""
