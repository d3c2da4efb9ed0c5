"""What a `backbone` setting may say."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from wtban.errors import InputError, listed

HUB = "hf://timm/"
LAYER = "trunk"  # the backbone's name in cached and saved Keras files
APPLICATIONS = {
    name.lower(): name
    for name in [
        "VGG16",
        "VGG19",
        "ResNet50",
        "InceptionV3",
        *(f"EfficientNetV2{size}" for size in ("B0", "B1", "B2", "B3", "S", "M", "L")),
        *(f"ConvNeXt{size}" for size in ("Tiny", "Small", "Base", "Large", "XLarge")),
    ]
}


@dataclass(frozen=True)
class Source:
    """Where a backbone's weights come from."""

    architecture: str  # a key of APPLICATIONS, or a preset on the hub
    file: Path | None = None
    digest: str = ""  # of a file that was read earlier

    def __str__(self) -> str:
        suffix = f":{self.file}" if self.file else f"@{self.digest}" if self.digest else ""
        return self.architecture + suffix

    @property
    def short(self) -> str:
        return re.sub(r"\W", "_", self.architecture.removeprefix(HUB).partition(".")[0])[:40]

    def name(self) -> str:
        """It stands for the weights themselves, and holds no path."""
        if not self.file:
            return str(self)
        try:
            with self.file.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        except OSError as error:
            raise InputError(f"The weights {self.file} cannot be read: {error.strerror}.") from None
        return f"{self.architecture}@{digest}"


def source_of(backbone: str) -> Source:
    if re.fullmatch(rf"{HUB}[\w.-]+", backbone, re.IGNORECASE):
        return Source(backbone.lower())
    name, file, digest = re.fullmatch(
        r"(.*?)(?::(.+)|@([0-9a-f]{16}))?", backbone.strip(), re.DOTALL
    ).groups()  # type: ignore[union-attr]
    if (architecture := _squeezed(name)) in APPLICATIONS:
        return Source(architecture, Path(file).expanduser() if file else None, digest or "")
    path = Path(backbone).expanduser()
    named = [name for name in APPLICATIONS if name in _squeezed(path.stem)]
    if path.suffix.lower() in (".h5", ".keras") and len(named) == 1:
        return Source(named[0], path)
    raise ValueError(
        f"should be a name ({listed(list(APPLICATIONS), 50)}), a name with a weights file "
        f"(vgg19:weights.h5), or a preset such as {HUB}resnet18.a1_in1k"
    )


def smallest_side(backbone: str) -> int:
    return 75 if "inception" in source_of(backbone).architecture else 32


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


Backbone = Annotated[str, AfterValidator(lambda text: str(source_of(text)))]
