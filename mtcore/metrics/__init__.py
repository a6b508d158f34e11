"""BLEU, TER and chrF, and tests of significance."""
