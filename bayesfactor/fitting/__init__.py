"""What both models share: the loop, checkpoints, the coordinate sweep, consensus and gene holdout."""
