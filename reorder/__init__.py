"""Source pre-reordering as a Linear Ordering Problem (Tromble and Eisner 2009)."""
