"""From files to cohorts.

    files -> scans -> entries -> slices -> cohort

`files`, `formats`, `scans` and `series` know nothing of labels, so they serve unlabelled scans too.
The layouts (`manifest`, `folders`, `joining`, `coco`, `public`) say what is known of each scan.
"""
