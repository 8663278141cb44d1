"""Facts about programs: aliasing, iteration domains, loop nests and their dependences."""
