"""Radiomics features, with PyRadiomics' names and conventions."""

from wtban.features.radiomics.extractor import RadiomicsFeatures

__all__ = ["RadiomicsFeatures"]
