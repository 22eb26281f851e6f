"""How a request reaches the server, and how its answer is read."""
