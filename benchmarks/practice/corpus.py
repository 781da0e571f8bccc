"""Valid kernels as practitioners write them. They are synthetic and model-labelled, and none may be accused."""

from benchmarks.practice.cancelling import CANCELLING
from benchmarks.practice.guarded import GUARDED
from benchmarks.practice.later import LATER
from benchmarks.practice.plain import PLAIN

CORPUS = [*PLAIN, *GUARDED, *CANCELLING, *LATER]
