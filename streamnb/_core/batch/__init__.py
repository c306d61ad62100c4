"""Many rows at once: the shapes that they come in, and the loops over them."""
