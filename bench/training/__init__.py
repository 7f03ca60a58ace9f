"""Training beside PyTorch and onert."""
