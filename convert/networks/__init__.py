"""The networks in float: their architectures and weights, and turning one into TFLite."""
