"""The device that a network runs on."""

import torch


def find_device(name: str | torch.device) -> torch.device:
    """Return the device of this name, or raise a ValueError if it cannot be used here."""
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ValueError(f"cannot use --device {name}: {str(error).splitlines()[0]}") from None
    return torch.device(name)


def device_of(network: torch.nn.Module) -> torch.device:
    return next(network.parameters(), torch.zeros(0)).device
