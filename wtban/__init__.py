"""Features, selectors and models for chest X-rays, as scikit-learn estimators."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `import wtban` stays quick.
_NAMES = {
    "errors": ["InputError"],
    "features.band_energy": ["WaveletEnergy"],
    "features.contourlet": ["ContourletEnergy"],
    "features.deep": ["DeepFeatures"],
    "features.layouts": ["Packed", "Reconstructed"],
    "features.radiomics": ["RadiomicsFeatures"],
    "features.scaling": ["Standardizer"],
    "features.shearlet": ["ShearletEnergy"],
    "features.wavelet": ["WaveletFeatures"],
    "models.elm": ["ElmClassifier"],
    "models.network": ["NetworkClassifier"],
    "models.transfer": ["TransferClassifier"],
    "saving": ["load_model"],
    "selectors.anova": ["BonferroniAnova", "FdrAnova", "TopKAnova"],
    "selectors.forward": ["ForwardSelector"],
    "selectors.genetic": ["GeneticSelector"],
    "selectors.mrmr": ["Mrmr"],
    "selectors.ranking": ["ExtraTrees", "MutualInformation", "ReliefF"],
    "selectors.wrappers": ["Boruta", "L1Selector", "RidgeRfe"],
}
_MODULES = {name: f"wtban.{module}" for module, names in _NAMES.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wtban' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
