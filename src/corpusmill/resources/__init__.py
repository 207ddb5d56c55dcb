"""Resources: what an aggregator makes of a whole corpus."""
