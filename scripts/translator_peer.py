"""What the scripts that compare etymon's translators with `transformers` share."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import huggingface_hub  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]
import transformers  # type: ignore[import-not-found, unused-ignore]

ROOT = Path(__file__).parent.parent
PROBE = ROOT / "target/release/examples/probe_translator"
CLASSES = {
    "t5": "T5ForConditionalGeneration",
    "bert": "BertForMaskedLM",
    "llama": "LlamaForCausalLM",
}
Model = Any

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_grad_enabled(False)


def folder_of(name: str) -> Path:
    """A folder as it is, or the one that a Hugging Face name is downloaded to."""
    if Path(name).is_dir():
        return Path(name)
    huggingface_hub.hf_hub_download(name, "model.safetensors")
    return Path(huggingface_hub.hf_hub_download(name, "config.json")).parent


def load(folder: Path) -> Model:
    family = json.loads((folder / "config.json").read_text())["model_type"]
    return getattr(transformers, CLASSES[family]).from_pretrained(folder, dtype=torch.float32)


def make(family: str, **settings: object) -> Model:
    """A model of random weights."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **settings)
    return getattr(transformers, CLASSES[family])(config).eval()


def probe(
    folder: Path, model: Model, inputs: list[list[int]], question: object, threads: int = 1
) -> Any:
    """etymon's answer, from `cargo build --release --example probe_translator`."""
    decoder = {"layers": 1, "width": 8, "heads": 1, "inner": 8, "activation": "relu"}
    request = {
        "folder": str(folder),
        "tokens": model.config.vocab_size,
        "recipe": {"architecture": "prefix", "decoder": decoder, "output_scale": 1.0},
        "inputs": inputs,
        "question": question,
    }
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    text = subprocess.check_output([PROBE], input=json.dumps(request), text=True, env=environment)
    return json.loads(text)
