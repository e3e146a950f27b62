"""DenseNet-121 weights to ONNX."""
