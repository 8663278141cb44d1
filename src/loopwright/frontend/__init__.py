"""Python to IR: a function and the kinds of its arguments become a module."""
