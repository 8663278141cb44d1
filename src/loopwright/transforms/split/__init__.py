"""Taking conditions out of loops: by cutting a range in two, or by testing once ahead of it."""
