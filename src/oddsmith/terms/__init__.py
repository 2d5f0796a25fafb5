"""How columns become coefficients."""
