"""From a reference written in PyTorch to the nodes of a formula.

This only translates: the engine knows the operators' shapes, values and errors. Importing any
module of this package imports PyTorch.
"""
