"""Time plait beside a peer runtime, on the same files, inputs and thread counts.

Outputs are checked first. Then the run call alone is timed, in rounds that alternate between the
two. A model's speed-up is the median over the rounds of the peer's time divided by plait's.
"""
