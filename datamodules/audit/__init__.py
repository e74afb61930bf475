"""What in a cohort would make scores look better than they are."""
