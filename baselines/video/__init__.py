"""What the super-resolution networks share: their layers, their encoder and their training."""
