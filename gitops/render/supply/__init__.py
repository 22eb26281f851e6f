"""What a unit reads besides its files: options, keys, and objects of other units or of a cluster."""
