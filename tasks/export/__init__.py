"""An experiment's system as a folder of its own, and translation with it. No Luigi is needed."""
