"""The features, each declared once beside its documented definition."""
