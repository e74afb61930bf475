"""NIA-Network: towards improving lung CT infection detection for COVID-19 diagnosis."""
