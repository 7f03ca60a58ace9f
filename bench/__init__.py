"""Measure plait beside a peer runtime, on the same files, inputs and thread counts.

Outputs are checked first. Then the two alternate for several rounds, and a model's figure is the
median over the rounds of the peer's cost divided by plait's. docs/performance.md has the method.
"""
