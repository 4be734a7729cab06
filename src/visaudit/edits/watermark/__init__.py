"""The watermark of ImageNet-W, its controls and its font."""
