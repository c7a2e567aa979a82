"""gradtape: a gradient tape that is written like eager code and runs like compiled code."""

from gradtape import display as display
from gradtape import fft as fft
from gradtape import gradients as gradients
from gradtape import hints as hints
from gradtape import linalg as linalg
from gradtape import nn as nn
from gradtape import optim as optim
from gradtape import parallel as parallel
from gradtape import random as random
from gradtape import special as special
from gradtape import testing as testing
from gradtape.checkpoints import *
from gradtape.debugging import *
from gradtape.interop import *
from gradtape.namespace import *
from gradtape.ops.surface import *
from gradtape.tape import *
from gradtape.tape.engine.modes import execution as execution
from gradtape.tape.engine.modes import sync as sync
from gradtape.tape.engine.stats import stats as stats
from gradtape.transforms import *
