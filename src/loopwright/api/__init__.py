"""The Python face: compiling functions, running them and checking what they give."""
