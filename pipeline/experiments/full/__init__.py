"""`FullExperiment`: its task, the plan that its options give, and its results."""
