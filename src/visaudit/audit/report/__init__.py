"""The audit's page, drawn from its result alone."""
