"""Observers-based data modelling: small weighted coresets of large tables."""
