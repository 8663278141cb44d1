"""Elementary functions as plain arithmetic, which vectors can do in all lanes at once."""
