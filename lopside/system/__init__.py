"""An exported system: its manifest, and the translator that runs it with no Luigi."""
