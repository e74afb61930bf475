"""One file at a time: its header, and its pixels upright. No label is known here.

Nothing here imports pandas, because every decoding process would pay for it.
"""
