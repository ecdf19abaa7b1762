"""Pinned model manifests and the recipe for the on-device pack."""
