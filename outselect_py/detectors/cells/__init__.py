"""Detectors that judge each cell by its column and by the rest of its row."""
