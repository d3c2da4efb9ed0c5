"""Shannon entropy."""

import numpy as np
from scipy.special import entr


def entropy(shares: np.ndarray) -> np.ndarray:
    """In bits, along the last axis."""
    return entr(shares).sum(axis=-1) / np.log(2)
