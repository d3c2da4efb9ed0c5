"""A frozen, pretrained backbone as an extractor. Keras is imported on first use."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from wtban.backbones.names import Backbone
from wtban.features.base import ImageExtractor

Side = Annotated[int, Ge(32), Le(1024)]


class DeepFeatures(ImageExtractor):
    """The backbone's last feature map, averaged over the image.

    Images run from 0 to 1. They are resized to `input_size`, if that is given, and scaled as the
    backbone expects. `backbone` is a name such as `"resnet50"`, `"vgg19:weights.h5"` or
    `"hf://timm/resnet18.a1_in1k"`.
    """

    def __init__(self, backbone: Backbone = "resnet50", input_size: Side | None = None) -> None:
        self.backbone = backbone
        self.input_size = input_size

    def to_keras(self) -> Any:
        from wtban.backbones.networks import shared_embedder

        if hasattr(self, "loaded_"):
            return self.loaded_
        return shared_embedder(self.backbone, tuple(self.image_shape_.tolist()), self.input_size)

    def load_keras(self, file: Path) -> None:
        from wtban.backbones.networks import load

        self.loaded_ = load(file)

    def _extract(self, images: np.ndarray) -> np.ndarray:
        from wtban.backbones.networks import predict

        return predict(self.to_keras(), images)
