"""CIRCT's ssp dialect: scheduling problems and their solutions, written down."""

from .ops import Catalog, Entry, Graph, Instance, Node
from .properties import DIALECT, DependenceAttr, Property

__all__ = ["DIALECT", "Catalog", "DependenceAttr", "Entry", "Graph", "Instance", "Node", "Property"]
