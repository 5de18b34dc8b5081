"""Live mice: making, running, saving and intervening on them."""
