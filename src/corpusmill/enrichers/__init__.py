"""Enrichers: what they return, the models and APIs behind the built-in ones, and how those are called."""
