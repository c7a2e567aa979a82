"""Who takes part."""

from typing import NamedTuple


class Contender(NamedTuple):
    label: str
    method: str
    """The workload's method that makes its step."""
    module: str
    """What is imported before the measurement starts."""
    compiled: bool


CONTENDERS = {
    "gradtape": Contender("gradtape", "gradtape", "gradtape", False),
    "gt_function": Contender("gt.function", "gradtape", "gradtape", True),
    # PyTorch's optimizers import `_dynamo` when they are first made.
    "torch": Contender("PyTorch", "torch", "torch._dynamo", False),
    "torch_compile": Contender("torch.compile", "torch", "torch._dynamo", True),
    "tensorflow": Contender("TF eager", "tensorflow", "tensorflow", False),
    "tf_function": Contender("tf.function", "tensorflow", "tensorflow", True),
    "jax": Contender("JAX eager", "jax_jit", "jax", False),
    "jax_jit": Contender("jax.jit", "jax_jit", "jax", True),
}
PEERS = [name for name, contender in CONTENDERS.items() if contender.method != "gradtape"]
EAGER_PEERS = [name for name in PEERS if not CONTENDERS[name].compiled]
