"""Choosing a model's parameters and rounds from training rows alone."""
