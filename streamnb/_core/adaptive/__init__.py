"""The compiled parts of `AdaptiveNB`. docs/adaptive.md explains the method."""
