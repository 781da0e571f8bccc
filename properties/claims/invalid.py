from ..support.invalid import INVALID_KERNELS as INVALID_KERNELS
