"""The reordering filter behind `lopside apply`: markup, chunks and output formats."""
