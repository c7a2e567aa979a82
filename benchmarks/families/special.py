import torch

import gradtape as gt
from benchmarks.families.elementwise import case

CASES = [
    case("logsumexp", lambda x: gt.special.logsumexp(x, -1), lambda x: torch.logsumexp(x, -1)),
    case("erf", gt.special.erf, torch.erf),
    case("erfinv", gt.special.erfinv, torch.erfinv, -0.99, 0.99),
    case("log_ndtr", gt.special.log_ndtr, torch.special.log_ndtr),
    case("gammaln", gt.special.gammaln, torch.lgamma, 0.1, 20),
    case("digamma", gt.special.digamma, torch.digamma, 0.1, 20),
    case("xlogy", gt.special.xlogy, torch.xlogy, 0.1, count=2),
    case("i0", gt.special.i0, torch.i0),
]
