"""Compiling a network to the ONNX graph that runs it on the CPU."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from torch import Tensor, nn

from tisim.core.devices import legible_precision
from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.predictors.neural.card import GRAPH, NEAR_GRAPH, WEIGHTS, Architecture
from tisim.predictors.neural.features import Inputs
from tisim.predictors.neural.near import NEAR_SHAPES, NearInputs
from tisim.predictors.neural.nets.backbones import BACKBONES
from tisim.predictors.neural.nets.forecaster import Forecaster
from tisim.predictors.neural.runtime import NetworkRunner

ROWS = 5
"""Of the inputs that are traced. The graph takes any number."""


def export_graphs(forecaster: Forecaster, folder: Path) -> None:
    """A graph holds no weights, only their names: they are read from the safetensors file beside it."""
    _export(forecaster, forecaster.blank_inputs(ROWS), Inputs._fields, folder / GRAPH)
    if forecaster.near:
        blanks = tuple(torch.zeros(ROWS, 3, *shape) for shape in NEAR_SHAPES)
        _export(forecaster.near, blanks, NearInputs._fields, folder / NEAR_GRAPH)


def check_exportable(architecture: Architecture) -> None:
    """Refuse a user's network that cannot be compiled or run, before any time goes into training it."""
    if architecture.network is None or architecture.network in BACKBONES:
        return
    forecaster = Forecaster(architecture).eval()
    blanks = Inputs(*(blank.numpy() for blank in forecaster.blank_inputs(ROWS + 2)))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            forecaster.save(folder)
            _export(forecaster, forecaster.blank_inputs(ROWS), Inputs._fields, folder / GRAPH)
            NetworkRunner(folder, architecture, "cpu", "")(blanks)
        except Exception as error:  # the exporter and the runtime have many kinds of their own
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(
                f"network: {architecture.network} cannot be compiled to ONNX for any number of rows: {cause}"
            ) from None


def _export(module: nn.Module, blanks: tuple[Tensor, ...], names: tuple[str, ...], path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), legible_precision():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            blanks,
            input_names=names,
            output_names=["change"],
            dynamic_shapes=[{0: "rows"}] * len(names),
            optimize=False,  # it would fold the weights into other tensors
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    stored = {name for name, value in module.state_dict().items() if value.ndim and value.is_floating_point()}
    for tensor in model.graph.initializer:
        if tensor.name in stored:
            onnx.external_data_helper.set_external_data(tensor, WEIGHTS)
            tensor.ClearField("raw_data")
    del model.graph.value_info[:]
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        part.ClearField("metadata_props")  # stack traces, with the paths of this machine
    with atomic(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
