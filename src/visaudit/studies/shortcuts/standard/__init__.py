"""Two published tests that an audit reports beside its swaps: ImageNet-9's backgrounds and ImageNet-W's watermark."""
