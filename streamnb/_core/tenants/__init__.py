"""What each tenant has taught: a sparse layer over the scores of a shared model."""
