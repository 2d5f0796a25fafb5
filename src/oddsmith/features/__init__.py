"""From users' arrays and frames to blocks, by an encoding that is learnt once and replayed."""
