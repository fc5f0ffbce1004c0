"""Rules that overrule the trees, where an address says little or a team knows better. They hold for any detector."""
