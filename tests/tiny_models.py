"""Real architectures, small and with random weights, saved as hub models are."""

import json
import string

import safetensors.torch
import torch
import transformers

_LETTERS = string.ascii_lowercase + ".-"
_TOKENS = [*_LETTERS, *(f"{letter}</w>" for letter in _LETTERS), "<|startoftext|>", "<|endoftext|>"]
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT_TOWER = TOWER | {
    **{"bos_token_id": len(_TOKENS) - 2, "eos_token_id": len(_TOKENS) - 1},
    **{"vocab_size": len(_TOKENS), "max_position_embeddings": 48},
}


def letter_tokenizer(**options):
    return transformers.CLIPTokenizer(vocab={token: index for index, token in enumerate(_TOKENS)}, merges=[], **options)


def save_open_clip(folder):
    import open_clip

    config = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 8},
        "text_cfg": {"context_length": 16, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 1},
    }
    torch.manual_seed(0)
    model = open_clip.CLIP(**config).eval()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    safetensors.torch.save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    return model


def save_text_model(kind, folder):
    """A "Bert" to embed sentences, or a "Llama" to answer questions."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "yes", "no", *string.ascii_lowercase]
    words += [f"##{letter}" for letter in string.ascii_lowercase]
    config = getattr(transformers, f"{kind}Config")(**TOWER, vocab_size=len(words), pad_token_id=0)
    torch.manual_seed(0)
    (transformers.BertModel if kind == "Bert" else transformers.LlamaForCausalLM)(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)


def save_detector(kind, folder):
    torch.manual_seed(0)
    t, square = transformers, {"height": 64, "width": 64}
    small = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    resnet = t.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 8, 8], depths=[1] * 4, out_indices=[2, 3, 4])
    if kind in ("OwlViT", "Owlv2"):
        config = getattr(t, f"{kind}Config")(
            text_config=TEXT_TOWER, vision_config=TOWER | {"image_size": 64, "patch_size": 16}, projection_dim=32
        )
        pixels = getattr(t, f"{kind}ImageProcessor")(size=square)
        processor = getattr(t, f"{kind}Processor")(pixels, letter_tokenizer(model_max_length=48))
    elif kind == "GroundingDino":
        words = {0: "[PAD]", 1: "dog", 2: "cat", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 1012: "."}
        vocabulary = {words.get(number, f"[unused{number}]"): number for number in range(1030)}
        text = t.BertConfig(**TOWER, vocab_size=1030)
        config = t.GroundingDinoConfig(
            backbone_config=resnet, text_config=text, num_queries=12, num_feature_levels=3, **small
        )
        processor = t.GroundingDinoProcessor(
            t.GroundingDinoImageProcessor(size=square), t.BertTokenizer(vocab=vocabulary)
        )
    else:
        config = t.DetrConfig(backbone_config=resnet, num_queries=12, id2label={0: "cat", 1: "dog"}, **small)
        processor = t.DetrImageProcessor(size=square)
    model = getattr(t, f"{kind}ForObjectDetection")(config).eval()
    if kind in ("OwlViT", "Owlv2"):  # Their own initial weights saturate every box and score.
        for weight in (*model.class_head.parameters(), *model.box_head.parameters()):
            torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def save_pipeline(kind, folder):
    import diffusers as d

    torch.manual_seed(0)
    clip, tokenizer = (
        transformers.CLIPTextConfig(**TEXT_TOWER, projection_dim=32),
        letter_tokenizer(model_max_length=48),
    )
    latent = {"latent_channels": 4, "block_out_channels": [4], "norm_num_groups": 1}
    if kind in ("StableDiffusion", "StableDiffusionInstructPix2Pix"):
        unet = d.UNet2DConditionModel(
            in_channels=4 if kind == "StableDiffusion" else 8,
            block_out_channels=[8],
            layers_per_block=1,
            norm_num_groups=2,
            cross_attention_dim=32,
            down_block_types=["DownBlock2D"],
            up_block_types=["UpBlock2D"],
        )
        parts = (d.AutoencoderKL(**latent), transformers.CLIPTextModel(clip), tokenizer, unet)
        scheduler = d.DDIMScheduler(steps_offset=1, clip_sample=False)
        pipeline = getattr(d, f"{kind}Pipeline")(*parts, scheduler, None, None, requires_safety_checker=False)
    else:
        vae, scheduler = d.AutoencoderKL(**latent, shift_factor=0.1), d.FlowMatchEulerDiscreteScheduler()
        sizes = {"num_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2}
        t5 = transformers.T5EncoderModel(
            transformers.T5Config(vocab_size=64, d_model=64, d_kv=8, d_ff=32, num_layers=1)
        )
        if kind == "Flux":
            network = d.FluxTransformer2DModel(
                **sizes, in_channels=16, num_single_layers=1, joint_attention_dim=64, pooled_projection_dim=32,
                axes_dims_rope=[4, 4, 8], guidance_embeds=True,
            )  # fmt: skip
            pipeline = d.FluxPipeline(
                scheduler, vae, transformers.CLIPTextModel(clip), tokenizer, t5, tokenizer, network
            )
        else:
            network = d.SD3Transformer2DModel(
                **sizes, in_channels=4, out_channels=4, sample_size=16, joint_attention_dim=64,
                caption_projection_dim=32, pooled_projection_dim=64,
            )  # fmt: skip
            first, second = (transformers.CLIPTextModelWithProjection(clip) for _ in range(2))
            pipeline = d.StableDiffusion3Pipeline(
                network, scheduler, vae, first, tokenizer, second, tokenizer, t5, tokenizer
            )
    pipeline.save_pretrained(folder)
    return str(folder)
