"""From files to cohorts.

    files -> scans -> entries -> slices -> cohort

`files`, `formats`, `scans` and `series` know nothing of labels, so they serve unlabelled scans too.
`layouts` is the way in, and `streaming` for scans that are only to be scored. The layouts
(`manifest`, `folders`, `joining`, `coco`, `public`) say what is known of each scan.
"""
