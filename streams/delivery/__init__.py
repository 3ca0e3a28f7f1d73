"""Delivering alerts to other systems."""
