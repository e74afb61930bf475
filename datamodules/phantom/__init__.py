"""A generated chest CT cohort, for running and testing everything without patient data.

All arithmetic is in float64 and ends in whole Hounsfield units, so that a seed gives the same
pixels on every processor.
"""
