"""How the time and memory of loading a model grow with its nodes."""
