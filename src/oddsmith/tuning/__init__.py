"""What a user leaves for oddsmith to choose. `fitting/selection/` makes the choices."""
