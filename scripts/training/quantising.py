"""Turns the backbone of the small Latin recogniser into 8 bits, which spares a third of its time."""

import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static


class Lines(CalibrationDataReader):
    def __init__(self, lines):
        self.feeds = ({"line": planes} for planes in lines)

    def get_next(self):
        return next(self.feeds, None)


def quantised(model, lines):
    """Takes each tensor's range from these lines. The gates and the neck stay in floats."""
    with tempfile.TemporaryDirectory() as folder:
        folded, out = Path(folder, "folded.onnx"), Path(folder, "out.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        names = [node.name for node in onnx.load(folded).graph.node]
        quantize_static(
            folded,
            out,
            Lines(lines),
            per_channel=True,
            reduce_range=True,  # CPUs without VNNI overflow on weights of 8 bits.
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=[name for name in names if "backbone" in name and "/gate" not in name],
            extra_options={"CalibMovingAverage": True},  # One line's extremes would coarsen all the others.
        )
        result = onnx.load(out)
    # The folding lists all of this runtime's operator sets, which an older one may lack.
    del result.opset_import[:], result.graph.value_info[:]
    result.opset_import.extend(model.opset_import)
    return result
