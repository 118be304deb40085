"""Compiling a network to the ONNX graph that runs it on the CPU."""

import logging
import warnings
from pathlib import Path

import onnx
import torch

from tisim.core.files import atomic
from tisim.predictors.neural.card import GRAPH, WEIGHTS
from tisim.predictors.neural.features import Inputs
from tisim.predictors.neural.nets.forecaster import Forecaster


def export_graph(forecaster: Forecaster, folder: Path) -> None:
    """The graph holds no weights, only their names: they are read from the safetensors file beside it."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            forecaster,
            forecaster.blank_inputs(5),
            input_names=Inputs._fields,
            output_names=["change"],
            dynamic_shapes=[{0: "rows"}] * len(Inputs._fields),
            optimize=False,  # it would fold the weights into other tensors
            verbose=False,
        )
    assert program is not None
    model, stored = program.model_proto, forecaster.state_dict()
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
    with atomic(folder / GRAPH) as scratch:
        scratch.write_bytes(model.SerializeToString())
