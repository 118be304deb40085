"""The networks that relate a forecast's tokens to each other: the three built in, or a user's own."""

import torch
from torch import nn

from tisim.core.errors import InputError
from tisim.core.imports import import_named
from tisim.predictors.neural.nets.lstm import Lstm
from tisim.predictors.neural.nets.resnet import ResNet
from tisim.predictors.neural.nets.transformer import Transformer

BACKBONES = {"transformer": Transformer, "resnet": ResNet, "lstm": Lstm}
WIDTH = 64
"""Of a token, unless the module has a `width` of its own."""
CONTRACT = "it must be built with no arguments, and map (rows, tokens, 64) to (rows, tokens, any)"


def build_backbone(name: str) -> tuple[nn.Module, int, int]:
    """A new module, the width of the tokens that it takes, and the width of those that it gives."""
    kind = BACKBONES.get(name) or _imported(name)
    try:
        module = kind()
        width = int(getattr(module, "width", WIDTH))
        with torch.no_grad():
            shapes = [tuple(module.eval()(torch.zeros(2, tokens, width)).shape) for tokens in (3, 4)]
    except Exception as error:  # a user's code may raise anything
        raise InputError(f"network: {name}: {type(error).__name__}: {error}; {CONTRACT}") from None
    outputs = shapes[0][-1] if shapes[0] else 0
    if shapes != [(2, 3, outputs), (2, 4, outputs)]:
        raise InputError(f"network: {name} turns {(2, 3, width)} into {shapes[0]}; {CONTRACT}")
    return module.train(), width, outputs


def _imported(name: str) -> type[nn.Module]:
    if "." not in name:
        raise InputError(
            f"network: must be {', '.join(BACKBONES)} or a class such as my.Module, not {name!r}"
        )
    kind = import_named(name, "network")
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"network: {name} is not a subclass of torch.nn.Module")
    return kind
