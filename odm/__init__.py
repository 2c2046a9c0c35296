"""Observers-based data modelling: small weighted coresets of large tables."""

from odm._checks import Seed
from odm._estimator import ODM
from odm._index import ObserverIndex

__all__ = ["ODM", "ObserverIndex", "Seed"]
