"""Measure plait beside its peers, on the same files, inputs and thread counts.

Outputs are checked first. Then all take turns for several rounds, and a model's figure is the
median over the rounds of a peer's cost divided by plait's. docs/performance.md has the method.
"""
