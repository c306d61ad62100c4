"""What every model shares: options, tags, batches, explanations and `fit`."""
