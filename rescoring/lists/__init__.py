"""N-best lists in memory: their batches, features, references, and pools of several systems."""
