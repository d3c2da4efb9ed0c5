"""Pretrained trunks: their names, their weights and their Keras models."""
