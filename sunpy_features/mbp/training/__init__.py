"""Training data and the trainer of MBP-TransCNN."""
