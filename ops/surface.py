"""Every op that is called as `gt.<name>`: the `__all__` of each family."""

from gradtape.ops.arithmetic import *
from gradtape.ops.conversion import *
from gradtape.ops.creation import *
from gradtape.ops.logic import *
from gradtape.ops.manipulation import *
from gradtape.ops.products import *
from gradtape.ops.reduction import *
from gradtape.ops.selection import *
from gradtape.ops.transcendental import *
