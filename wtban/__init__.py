"""Features, selectors and models for chest X-rays, as scikit-learn estimators."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `import wtban` stays quick.
_MODULES = {
    "BonferroniAnova": "wtban.selectors.anova",
    "DeepFeatures": "wtban.features.deep",
    "GeneticSelector": "wtban.selectors.genetic",
    "InputError": "wtban.errors",
    "NetworkClassifier": "wtban.models.network",
    "Packed": "wtban.features.layouts",
    "Reconstructed": "wtban.features.layouts",
    "Standardizer": "wtban.features.scaling",
    "TopKAnova": "wtban.selectors.anova",
    "TransferClassifier": "wtban.models.transfer",
    "WaveletFeatures": "wtban.features.wavelet",
    "load_model": "wtban.saving",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wtban' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
