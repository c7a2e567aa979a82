"""Comparisons and logic give bools, through which no gradient flows."""

from gradtape.gradients.define import not_differentiable

not_differentiable("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual")
not_differentiable("IsNan", "IsInf", "IsFinite", "SignBit")
not_differentiable("LogicalAnd", "LogicalOr", "LogicalXor", "LogicalNot")
not_differentiable("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Invert", "LeftShift", "RightShift")
