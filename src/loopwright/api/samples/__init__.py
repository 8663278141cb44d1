"""Arguments for a function whose caller gave none: sizes that fit, filled with seeded data."""
