"""The `lopside` command."""

from pipeline.cli.app import main as main
