"""The protocol of a translation engine, and the built-in phrase-based one."""
