"""Plans the studies for a user's model and photos, runs them, and gathers their findings in one report."""
