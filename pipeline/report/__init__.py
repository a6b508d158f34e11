"""Reports: one self-contained page, with its tables and plots also as files for a paper."""
