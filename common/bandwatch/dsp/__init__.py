"""From IQ samples to power spectra."""
