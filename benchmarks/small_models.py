"""Real architectures, built small from their configurations with random weights."""

from collections.abc import Callable
from typing import Any

import torch
import transformers

Built = tuple[torch.nn.Module, dict[str, Any]]

_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
_TEXT = {**_SIZES, "vocab_size": 100, "max_position_embeddings": 40, "pad_token_id": 0}
_DECODER = {**_TEXT, "num_key_value_heads": 2}
_SEQ2SEQ = {
    "d_model": 32, "encoder_layers": 2, "decoder_layers": 2, "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48, "encoder_attention_heads": 4, "decoder_attention_heads": 4,
    "vocab_size": 100, "pad_token_id": 0,
}  # fmt: skip
_INPUTS: dict[str, Callable[[], torch.Tensor]] = {
    "input_ids": lambda: torch.randint(3, 100, (2, 6)),
    "decoder_input_ids": lambda: torch.randint(3, 100, (2, 5)),
    "pixel_values": lambda: torch.randn(2, 3, 16, 16),
    "input_features": lambda: torch.randn(2, 10, 24),
}


def _model(name: str, inputs: str = "input_ids", /, **settings: object) -> Callable[..., Built]:
    def build(**changed: object) -> Built:
        cls = getattr(transformers, name)
        model = cls(cls.config_class(**settings | changed))
        return model.eval(), {key: _INPUTS[key]() for key in inputs.split()}

    return build


def _transformer() -> Built:
    model = torch.nn.Transformer(32, 4, 2, 2, 48, batch_first=True)
    return model.eval(), {"src": torch.randn(2, 6, 32), "tgt": torch.randn(2, 5, 32)}


#: The architectures on which the diagnosis was developed.
MODELS: dict[str, Callable[..., Built]] = {
    "Llama": _model("LlamaForCausalLM", **_DECODER),
    "Mixtral": _model("MixtralForCausalLM", **_DECODER, num_local_experts=3),
    "GPT-2": _model(
        "GPT2LMHeadModel",
        n_embd=32, n_layer=2, n_head=4, vocab_size=100, bos_token_id=1, eos_token_id=2,
    ),
    "BERT": _model("BertForMaskedLM", **_TEXT),
    "T5": _model(
        "T5ForConditionalGeneration", "input_ids decoder_input_ids",
        d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4, vocab_size=100,
    ),
    "ViT": _model(
        "ViTForImageClassification", "pixel_values", **_SIZES, image_size=16, patch_size=8
    ),
    "ResNet": _model(
        "ResNetForImageClassification", "pixel_values",
        embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1],
    ),
    "nn.Transformer": _transformer,
}  # fmt: skip

#: Others, which show how far the results carry.
OTHER_MODELS: dict[str, Callable[..., Built]] = {
    "Gemma 2": _model("Gemma2ForCausalLM", **_DECODER, head_dim=8),
    "Qwen3": _model("Qwen3ForCausalLM", **_DECODER, head_dim=8),
    "GPT-NeoX": _model("GPTNeoXForCausalLM", **_TEXT),
    "BART": _model("BartModel", "input_ids decoder_input_ids", **_SEQ2SEQ),
    "Whisper": _model(
        "WhisperModel", "input_features decoder_input_ids",
        **_SEQ2SEQ, num_mel_bins=10, max_source_positions=12,
        bos_token_id=1, eos_token_id=2, decoder_start_token_id=1,
    ),
    "ConvNeXt": _model(
        "ConvNextModel", "pixel_values", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]
    ),
    "Swin": _model(
        "SwinModel", "pixel_values",
        image_size=16, patch_size=2, embed_dim=8, depths=[1, 1], num_heads=[2, 2], window_size=4,
    ),
    "Mamba": _model(
        "MambaModel", hidden_size=32, num_hidden_layers=2, state_size=4, vocab_size=100
    ),
}  # fmt: skip
