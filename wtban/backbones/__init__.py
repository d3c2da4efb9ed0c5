"""Pretrained backbones: their names, their weights and their Keras models."""
