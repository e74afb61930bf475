"""One file at a time: its header, and its pixels upright. No label is known here.

The cache of decoded files is keyed by the code in this folder, so it never serves what older code
made. Nothing here imports pandas, because every decoding process would pay for it.
"""
