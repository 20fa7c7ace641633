"""All that imports PyTorch. `Client.torch` loads it on first use."""

from .tensors import TorchTensors

__all__ = ["TorchTensors"]
