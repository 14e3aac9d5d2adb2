"""The weights of a Chronos model: which revision they are, and the pipeline that runs them."""

import json
import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

INSTALL = "a pretrained expert needs the extra: pip install '.[pretrained]' in streamcp's folder"


@dataclass
class Checkpoint:
    """Its copies are itself, so the expert that is saved has the revision that was run.

    Attributes:
        name: on Hugging Face, or a folder.
        revision: the hub's commit, from the first use on. A folder has none.
    """

    name: str
    revision: str | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def pipeline(self) -> Any:
        if find_spec("chronos") is None:
            raise ValueError(INSTALL)
        try:
            revision = self.revision
            if revision is None and not os.path.isdir(self.name):
                revision = _config_file(self.name, None).parent.name  # The cache names it so.
            pipeline = _load(self.name, revision)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            version = f" at revision {self.revision}" if self.revision else ""
            raise ValueError(
                f"cannot load the pretrained model {self.name!r:.100}{version}: {cause:.300}"
            ) from None
        self.revision = revision
        return pipeline


def _config_file(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    if "://" in name:
        raise ValueError("it is neither a name on Hugging Face nor a folder")
    if revision is None and os.path.isdir(name):
        return Path(name, "config.json")
    return Path(hf_hub_download(name, "config.json", revision=revision))


@cache
def _load(name: str, revision: str | None) -> Any:
    """A model that cannot serve is refused by its settings, before its weights are downloaded."""
    import chronos
    from transformers.utils import logging

    config = json.loads(_config_file(name, revision).read_bytes())
    kind = config.get("chronos_pipeline_class")
    if kind and not hasattr(chronos, kind):
        raise ValueError(f"it needs a later chronos-forecasting than {chronos.__version__}")
    if not kind or getattr(chronos, kind).forecast_type != chronos.ForecastType.QUANTILES:
        raise ValueError("it is not Chronos-3, Chronos-2 or Chronos-Bolt, which give quantiles")
    logging.disable_progress_bar()
    return chronos.BaseChronosPipeline.from_pretrained(
        name, revision=revision, trust_remote_code=False, use_safetensors=True
    )
