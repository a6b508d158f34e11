"""`FullExperiment`: from a parallel corpus to a table of systems and a report."""
