"""From a nest back to IR: the one place where loops are regenerated."""
