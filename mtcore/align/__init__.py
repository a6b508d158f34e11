"""Word alignment: the aligner protocol, fast_align's model, and symmetrisation."""
