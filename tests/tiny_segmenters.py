"""SAM 2.1 and DINOv2, small and with random weights, saved as hub models are."""

import torch
import transformers


def save_sam(folder):
    """Like the published model, it is configured for 1,024 pixels."""
    widths = [4, 8, 16, 32]
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 4,
        "embed_dim_per_stage": widths,
        "num_attention_heads_per_stage": [1] * 4,
    }
    backbone |= {"blocks_per_stage": [1] * 4, "global_attention_blocks": []}
    config = transformers.Sam2Config(
        vision_config={"backbone_config": backbone, "backbone_channel_list": widths[::-1], "fpn_hidden_size": 16},
        prompt_encoder_config={"hidden_size": 16, "mask_input_channels": 4},
        mask_decoder_config={"hidden_size": 16, "mlp_dim": 16, "num_attention_heads": 1, "iou_head_hidden_dim": 8},
    )
    torch.manual_seed(0)
    transformers.Sam2Model(config).save_pretrained(folder)
    return str(folder)


def save_dinov2(folder):
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=518)
    torch.manual_seed(0)
    transformers.Dinov2Model(config).save_pretrained(folder)
    return str(folder)
