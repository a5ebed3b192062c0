"""Stores a model's replies, and answers a later recording's calls with them."""
