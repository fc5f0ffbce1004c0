"""The command line: thin fronts that import what they need only when they run."""

from phishtree.cli.app import main as main
