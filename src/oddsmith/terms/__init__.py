"""How columns become coefficients. Each kind of term is one file, and an `Encoding` holds a model's terms."""
