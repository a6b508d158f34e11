"""The Luigi stages, with one file for each step of the data flow."""
