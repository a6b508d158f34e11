"""The formats of parallel text and references, which `mtcore.formats.bitext` tells apart."""
